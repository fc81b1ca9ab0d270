package agent

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"seconder/runner/internal/route"
	"seconder/runner/internal/route/shim"
)

//go:embed plugin.js
var pluginSource string

// writePlugin makes dir a plugin for OpenCode.
func (c *Conversation) writePlugin(dir string) error {
	box := c.workspace.Box
	run := map[string]string{"ask": c.questions.Shell, "dir": box.Dir, "home": box.Home, "output": box.Output, "temp": ""}
	if c.workspace.Access.Write {
		run["temp"] = "  Prefer " + box.Shared + " over other temporary directories; it is private, and both the shell and the file tools reach it.\n"
	}
	settings, err := json.Marshal(run)
	return cmp.Or(err, os.WriteFile(filepath.Join(dir, "index.js"), fmt.Appendf(nil, "const run = %s\n%s", settings, pluginSource), 0o600))
}

// A question is the plugin's, about a file tool's path, or about a command that the profile has refused.
type question struct {
	Tool, Path, Include, Command string
	Write                        bool
}

func (c *Conversation) answerPlugin(ctx context.Context, call route.Call) int {
	var q question
	err := json.Unmarshal([]byte(call.Command), &q)
	if err == nil {
		err = c.answer(ctx, q, json.NewEncoder(call.Stdout))
	}
	if err != nil {
		fmt.Fprint(call.Stderr, c.driver.Log.Masker.Text(err.Error()))
		return shim.Refused
	}
	return 0
}

func (c *Conversation) answer(ctx context.Context, q question, out *json.Encoder) error {
	box := c.workspace.Box
	if q.Tool == "shell" {
		if d := c.gate(box.Dir).Decide(ctx, q.Command); !allowed(d) {
			return errors.New(d.Reason)
		}
		return errors.New("write each program's name, and git's subcommand, plainly: with no quotes, and one space after it")
	}
	shown, path, err := box.ForTool(q.Path, q.Write)
	if err != nil {
		return err
	}
	var secrets []string
	if q.Tool == "grep" {
		secrets = box.Secrets(shown)
	}
	// The tool takes one glob, so it can either leave the secret files out, or choose files of another extension.
	extension, _ := strings.CutPrefix(q.Include, "*")
	mayMatch := func(glob string) bool { return strings.HasSuffix(glob, extension) || strings.Contains(glob, "*") }
	if q.Include == "" && secrets != nil {
		q.Include = "!{" + strings.Join(secrets, ",") + "}"
	} else if secrets != nil && (!regexp.MustCompile(`^\*\.\w+$`).MatchString(q.Include) || slices.ContainsFunc(secrets, mayMatch)) {
		return errors.New("the folder has secret files that include might match; leave include out, or use rg in the shell")
	}
	return out.Encode(map[string]string{"path": path, "shown": shown, "include": q.Include})
}
