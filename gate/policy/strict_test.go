package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"seconder/internal/config"
)

func loadStrict(t *testing.T, global, project string) (*Strict, error) {
	t.Helper()
	home := t.TempDir()
	write(t, filepath.Join(home, ".pi/agent", strictName), global)
	write(t, filepath.Join(home, "project/.pi", strictName), project)
	return LoadStrict([]string{"HOME=" + home}, "pi", "", filepath.Join(home, "project"))
}

func TestAProjectOnlyTightens(t *testing.T) {
	for _, c := range []struct{ mode, project, want string }{
		{Shadow, `{}`, "shadow [/a C:\\b] true 5s"},
		{Shadow, "\ufeff{\r\n\"mode\": \"enforce\"\r\n}\r\n", "enforce [/a C:\\b] true 5s"},
		{Shadow, `{"mode": "off"}`, "shadow [/a C:\\b] true 5s"},
		{Enforce, `{"mode": "shadow"}`, "enforce [/a C:\\b] true 5s"},
		{Off, `{"mode": "enforce"}`, "off [/a C:\\b] true 5s"},
		{Enforce, `{"trustedExecutablePaths": ["/a", "/new"]}`, "enforce [/a] true 5s"},
		{Enforce, `{"trustedExecutablePaths": []}`, "enforce [] true 5s"},
		{Enforce, `{"permissionJudge": {"timeoutMs": 1000.0}}`, "enforce [/a C:\\b] true 1s"},
		{Enforce, `{"permissionJudge": {"timeoutMs": 2e3}}`, "enforce [/a C:\\b] true 2s"},
		{Enforce, `{"permissionJudge": {"timeoutMs": 9000}}`, "enforce [/a C:\\b] false 5s"},
		{Enforce, `{"permissionJudge": {"enabled": false}}`, "enforce [/a C:\\b] false 5s"},
		{Enforce, `{"permissionJudge": {"enabled": true}}`, "enforce [/a C:\\b] false 5s"},
		{Enforce, `{"permissionJudge": {"model": {"id": "other"}}}`, "enforce [/a C:\\b] false 5s"},
	} {
		s, err := loadStrict(t, `{"mode": "`+c.mode+`", "trustedExecutablePaths": ["/a", "C:\\b"],
			"permissionJudge": {"enabled": true, "model": {"provider": "p", "id": "m"}, "timeoutMs": 5000}}`, c.project)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%s %v %v %v", s.Mode, s.Trusted, s.Judge.Enabled, s.Judge.Timeout.Duration()); got != c.want || s.Judge.Model.ID != "m" {
			t.Errorf("%s with %s: got %s, want %s", c.mode, c.project, got, c.want)
		}
	}
	for _, project := range []string{`{"shell": "bash"}`, `{"logPath": "/log"}`} {
		_, err := loadStrict(t, `{}`, project)
		wantError(t, project, err, "a project cannot set this key")
	}
}

func TestStrictFaultsNameFileLineAndKey(t *testing.T) {
	paths := func(n int) string { return `{"trustedExecutablePaths": ["/a"` + strings.Repeat(`, "/a"`, n-1) + "]}" }
	for text, want := range map[string]string{
		"":                                                ":1: not valid JSON",
		"{\n\"mode\": \"off\",\n}":                        ":3: not valid JSON",
		"[]":                                              ":1: must be one JSON object",
		"\n{\n\"Mode\": \"off\"}":                         ":3: Mode: unknown key",
		`{"mode": "on"}`:                                  ":1: mode: must be off, shadow or enforce",
		`{"mode": null}`:                                  ":1: mode: cannot be null",
		"{\n\"mode\": 1,\n\"shell\": \"cmd\"}":            ":2: mode: must be off, shadow or enforce",
		"{\n\"mode\": {\"a\": 1}}":                        ":2: mode: must be off, shadow or enforce",
		`{"mode": "enforce", "mode": "off"}`:              ":1: mode: is given twice",
		`{"shell": "fish"}`:                               ":1: shell: must be bash, powershell or cmd",
		`{"logPath": "log.jsonl"}`:                        ":1: logPath: must be an absolute path",
		`{"trustedExecutablePaths": ["bin/ls"]}`:          ":1: trustedExecutablePaths: must be an absolute path",
		`{"permissionJudge.enabled": false}`:              `:1: "permissionJudge.enabled": unknown key`,
		`{"permissionJudge": {"enabled": true}}`:          ":1: permissionJudge.enabled: needs permissionJudge.model",
		"{\"permissionJudge\":\n{\n\"timeoutMs\": 999}}":  ":3: permissionJudge.timeoutMs: must be a whole number from 1000 to 120000",
		paths(maxTrusted + 1):                             ":1: trustedExecutablePaths: has 257 entries; the limit is 256",
		"{}" + strings.Repeat(" ", config.MaxJSONBytes-1): ": larger than the limit of 64 KiB",
	} {
		_, err := loadStrict(t, text, "{}")
		wantError(t, text, err, strictName+want)
	}
	if _, err := loadStrict(t, paths(maxTrusted), "{}"+strings.Repeat(" ", config.MaxJSONBytes-2)); err != nil {
		t.Errorf("at the limits: %v", err)
	}
}

func TestAHostsRootIsARealFolder(t *testing.T) {
	dir := t.TempDir()
	link, file := filepath.Join(dir, "link"), filepath.Join(dir, "file")
	write(t, file, "")
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	for _, root := range []string{".", link, link + "/", file, filepath.Join(dir, "missing")} {
		_, err := StrictFile([]string{"OPENCODE_CONFIG_DIR=" + root}, "opencode")
		wantError(t, root, err, "OPENCODE_CONFIG_DIR is")
	}
	env := []string{"HOME=" + dir, "OPENCODE_CONFIG_DIR=", "PI_CODING_AGENT_DIR=" + dir}
	for host, want := range map[string]string{"opencode": ".config/opencode", "pi": ""} {
		if got, err := StrictFile(env, host); got != filepath.Join(dir, want, strictName) {
			t.Errorf("%s: got %s, %v", host, got, err)
		}
	}
}
