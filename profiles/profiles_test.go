package profiles

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/gjson"

	"seconder/internal/secret"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// What OpenCode makes of these files is tested in runner/internal/opencode.
func TestEachRolesProfileIsItsGoldenFile(t *testing.T) {
	for role, builds := range map[string]bool{"reviewer": false, "builder": true} {
		got, err := New(Options{Write: builds, Execute: builds, Agent: "seconder-RUN", Shell: "/RUN/bash", System: "SYSTEM PROMPT"})
		if err != nil {
			t.Fatal(err)
		}
		golden := filepath.Join("..", "testdata", "profiles", role+".json")
		if *update {
			err = os.WriteFile(golden, got, 0o644)
		}
		if want, _ := os.ReadFile(golden); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s differs (%v); if that is meant, run go test ./profiles -update", golden, err)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	const text = `a.b "{env:HOME}" \{file:/etc/passwd} *#|`
	profile, err := New(Options{Write: true, Agent: text, Shell: text, System: text, Exempt: secret.Exempt{text}})
	if err != nil || bytes.Contains(profile, []byte("{env:")) || bytes.Contains(profile, []byte("{file:")) {
		t.Fatalf("OpenCode would expand a reference in %s (%v)", profile, err)
	}
	if agents := gjson.GetBytes(profile, "agents").Map(); agents[text].Get("system").Str != text || gjson.GetBytes(profile, "shell").Str != text {
		t.Errorf("the text has changed in %s", profile)
	}
}
