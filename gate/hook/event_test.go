package hook

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestParseTellsEventsFromCommands(t *testing.T) {
	for _, command := range []string{"", "ls", `echo '{"a":1}'`, "{ ls; }", `{ "$tool" -v; }`, "{a,b}", "[ -f x ]"} {
		if _, ok := Parse([]byte(command)); ok {
			t.Errorf("%q was taken for an event", command)
		}
	}
	for _, damaged := range []string{
		`{}`, `{"tool_na`, "{\r\n  \"tool_name\" : \"Bash\",", `{"tool_name":"Bash"}`, `{"tool_name":7}`,
		`{"tool_name":"Bash","tool_input":{"command":["ls"]}}`, `{"tool_name":"Read"} x`, `{"tool_name":"Read"}`, `{"a":` + strings.Repeat("[", 1<<20),
	} {
		if event, ok := Parse([]byte(damaged)); !ok || event.Err == nil {
			t.Errorf("%.60q gave %+v, %v; want an event with an error", damaged, event, ok)
		}
	}
	if event := Claude.Event([]byte("ls")); event.Err == nil {
		t.Errorf("an installed hook's text gave %+v, want an error", event)
	}
}

func TestParseFindsTheCommand(t *testing.T) {
	for text, want := range map[string]Event{
		`{"tool_name":"Bash","cwd":"/p","tool_input":{"command":"a\nb","Command":"ls"}}`:     {Host: Claude, Shell: "bash", Command: "a\nb", Dir: "/p"},
		`{"tool_name":"Bash","turn_id":"1","tool_input":{"command":"ls"}}`:                   {Host: Codex, Shell: "bash", Command: "ls"},
		`{"tool_name":"PowerShell","tool_input":{"command":"dir"}}`:                          {Host: Claude, Shell: "powershell", Command: "dir"},
		`{"tool_name":"Monitor","tool_input":{"command":"ls"}}`:                              {Host: Claude, Shell: "bash", Command: "ls"},
		`{"tool_name":"Monitor","tool_input":{}}`:                                            {Host: Claude},
		`{"tool_name":"WebSearch","tool_input":{"command":"ls"}}`:                            {Host: Claude},
		`{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{"command":"ls"}}`: {Host: Claude},
	} {
		if got, ok := Parse([]byte(text)); !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v; want %+v", text, got, ok, want)
		}
	}
}

func TestAnswerUsesOnlyWordsThatTheHostObeys(t *testing.T) {
	for _, c := range []struct {
		event      Event
		permission permission
		want       string
	}{
		{Event{Host: Claude}, pass, ""},
		{Event{Host: Claude, installed: true}, pass, "{}\n"},
		{Event{Host: Claude}, approve, "allow"},
		{Event{Host: Claude}, confirm, "ask"},
		{Event{Host: Claude}, block, "deny"},
		{Event{Host: Codex}, approve, ""},
		{Event{Host: Codex}, confirm, "deny"},
	} {
		var out strings.Builder
		err := c.event.answer(&out, c.permission, "why")
		got := out.String()
		if decision := gjson.Get(got, "hookSpecificOutput"); decision.Get("permissionDecisionReason").Str == "why" {
			got = decision.Get("permissionDecision").Str
		}
		if err != nil || got != c.want {
			t.Errorf("%+v answered %q with %q, %v; want %q", c.event, c.permission, got, err, c.want)
		}
	}
}
