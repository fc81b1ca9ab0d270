package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheBinaryHoldsItsPolicyAndReadsNoOther(t *testing.T) {
	dir := t.TempDir()
	file, binary := filepath.Join(dir, "seconder", "config.toml"), filepath.Join(dir, "gate.exe")
	write := func(name, text string) {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(file, "on_pass = 'maybe'")
	if err := run([]string{file, binary}); err == nil || !strings.Contains(err.Error(), "config.toml:1: on_pass") {
		t.Fatalf("a faulty policy: %v", err)
	}
	write(file, "exceptions = [{ action = 'deny', pattern = 'make', reason = 'built in' }]")
	if err := run([]string{file, binary}); err != nil {
		t.Fatal(err)
	}
	write(file, "not TOML")
	write(filepath.Join(dir, ".seconder.toml"), "not TOML")
	for args, want := range map[string]string{
		"make":                         "DENY: Exception rule: built in",
		"ls":                           "ALLOW",
		"--config other.toml ls":       "DENY: this binary holds its policy",
		"--host pi ls":                 "DENY: this binary holds its policy",
		"--check-config --format json": `{"key":"exceptions[1].pattern","value":"make","origin":"embedded policy:1"}`,
	} {
		gate := exec.Command(binary, strings.Fields("gate "+args)...)
		gate.Dir, gate.Env = dir, []string{"HOME=" + dir, "XDG_CONFIG_HOME=" + dir}
		if out, _ := gate.Output(); !strings.Contains(string(out), want) {
			t.Errorf("gate %s: got %s, want %s", args, out, want)
		}
	}
}
