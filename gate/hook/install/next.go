package install

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"seconder/gate/hook"
)

// NextStep says what the user must do before an installed gate is in force.
func (t Target) NextStep() string {
	switch {
	case t.Host == hook.Codex:
		file, _ := read(t.gateFile()) // It has just been written.
		steps := append(codexMends(file.Text), "start codex")
		if t.Project {
			steps = append(steps, "trust this folder")
		}
		return "It is NOT in force until you " + strings.Join(steps, ", ") + " and trust the hook in /hooks."
	case t.Host == hook.Pi && t.Project:
		return "It is NOT in force until you start pi in the project's top folder and trust the project."
	case t.Host == hook.Claude && t.Project:
		return "Restart claude to put it in force. It holds only when claude starts in the project's top folder."
	case t.Host == hook.OpenCode:
		return "Restart opencode, and its background service if one runs, to put it in force."
	}
	return fmt.Sprintf("Restart %s to put it in force.", t.Host)
}

// codexMends lists the user's own bytes over which Codex ignores the whole file.
func codexMends(text string) (mends []string) {
	text, marked := strings.CutPrefix(text, bom)
	if marked {
		mends = append(mends, "save hooks.json without its byte-order mark")
	}
	gjson.Parse(text).ForEach(func(key, _ gjson.Result) bool {
		if key.Str != "hooks" && key.Str != "description" {
			mends = append(mends, fmt.Sprintf("remove the key %q from hooks.json", key.Str))
		}
		return true
	})
	return mends
}
