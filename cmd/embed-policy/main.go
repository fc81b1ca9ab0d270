// Embed-policy validates a policy, and builds a seconder that holds it and reads no policy file.
// Run it in a clone of seconder:
//
//	go run ./cmd/embed-policy POLICY BINARY
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"seconder/runner/settings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "embed-policy:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	if len(args) != 2 || args[0] == "" {
		return errors.New("usage: go run ./cmd/embed-policy POLICY BINARY")
	}
	if _, err := settings.Load(os.Environ(), args[0]); err != nil {
		return err
	}
	text, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	if len(text) == 0 {
		text = []byte("\n") // An empty file would mean that there is no embedded policy.
	}
	source, err := exec.Command("go", "list", "-f", "{{.Dir}}", "seconder/gate/policy").Output()
	if err != nil {
		return fmt.Errorf("find the source: %w; run this in a clone of seconder", err)
	}
	dir, err := os.MkdirTemp("", "embed-policy-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	// An overlay leaves the clone as it is, so no later build holds the policy by accident.
	copied, overlay := filepath.Join(dir, "policy.toml"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(struct{ Replace map[string]string }{
		map[string]string{filepath.Join(strings.TrimSpace(string(source)), "embedded.toml"): copied},
	})
	if err := errors.Join(err, os.WriteFile(copied, text, 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return err
	}
	build := exec.Command("go", "build", "-overlay", overlay, "-o", args[1], "seconder/cmd/seconder")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return build.Run()
}
