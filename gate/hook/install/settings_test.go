package install

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"seconder/gate/hook"
)

func claudeEntry(role string) entry {
	return newEntry(hook.Claude, []string{"/bin/seconder", "gate", "--role", role}, false)
}

func must(t rapid.TB, change edit, file File) File {
	t.Helper()
	after, err := change(file)
	if err != nil {
		t.Fatalf("%q: %v", file.Text, err)
	}
	return after
}

// anySettings draws a valid settings file in any layout, with any part of the way to the list present.
func anySettings(t *rapid.T) string {
	gap := func() string {
		return rapid.SampledFrom([]string{"", "", " ", "\n", "\n  ", "\n    ", "\r\n", "\r\n\t", "\n\n "}).Draw(t, "gap")
	}
	join := func(open string, members []string, closer string) string {
		members = rapid.Permutation(members).Draw(t, "order")
		for i := range members {
			members[i] = gap() + members[i] + gap()
		}
		return open + strings.Join(members, ",") + gap() + closer
	}
	some := func(members ...string) (chosen []string) {
		for _, member := range members {
			if rapid.IntRange(0, 2).Draw(t, "present") > 0 {
				chosen = append(chosen, member)
			}
		}
		return chosen
	}
	list := join("[", some(`{"matcher":"Bash","hooks":[{"command":"seconder gate"}]}`, `{"hooks":[]}`), "]")
	hooks := join("{", some(`"PreToolUse":`+gap()+list, `"Stop": []`), "}")
	object := join("{", some(`"hooks"`+gap()+":"+gap()+hooks, `"n":1.50`, `"é\u00e9":"}],\"hooks\":"`), "}")
	return strings.Join(some(bom), "") + gap() + strings.Join(some(object), "") + gap()
}

func TestUninstallGivesBackEveryByte(t *testing.T) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			original := File{Text: anySettings(t), Exists: true}
			installed := must(t, claudeEntry("general").add, original)
			text := strings.TrimPrefix(installed.Text, bom)
			if !json.Valid([]byte(text)) || !strings.Contains(gjson.Get(text, listPath+"|@reverse|0.hooks.0.command").Str, "--role general") {
				t.Fatalf("%q became %q", original.Text, installed.Text)
			}
			if again := must(t, claudeEntry("general").add, installed); again != installed {
				t.Fatalf("a second install turned %q into %q", installed.Text, again.Text)
			}
			changed := must(t, claudeEntry("builder").add, installed)
			if want := strings.Replace(installed.Text, "--role general", "--role builder", 1); changed.Text != want {
				t.Fatalf("a new role turned %q into %q", installed.Text, changed.Text)
			}
			for _, file := range []File{original, installed, changed} {
				if removed := must(t, removeEntries, file); removed != original {
					t.Fatalf("uninstall turned %q into %q, want %q", file.Text, removed.Text, original.Text)
				}
			}
		}
	})
}

func TestEntryIsLaidOutLikeTheFile(t *testing.T) {
	for _, layout := range []struct{ indent, newline string }{{"  ", "\n"}, {"    ", "\r\n"}, {"\t", "\n"}} {
		format := func(text string) string {
			pretty, err := json.MarshalIndent(json.RawMessage(text), "", layout.indent)
			if err != nil {
				t.Fatal(err)
			}
			return strings.ReplaceAll(string(pretty), "\n", layout.newline)
		}
		for _, text := range []string{`{"a":1}`, `{"hooks":{}}`, `{"hooks":{"PreToolUse":[]}}`, `{"hooks":{"PreToolUse":[{"hooks":[]}]},"z":1}`} {
			if got := must(t, entry{"Bash", "true", `"a": 1`}.add, File{Text: format(text), Exists: true}).Text; got != format(got) {
				t.Errorf("got\n%q, want\n%q", got, format(got))
			}
		}
	}
}

func TestUninstallKeepsWhatWasAddedSince(t *testing.T) {
	ours := `{"command":"x` + theFile.mark() + `"}`
	for text, want := range map[string]string{
		`{"hooks":{"PreToolUse":[{"hooks":[@]}]},"a":1}`:                 `{"a":1}`,
		`{"hooks":{"Stop":[],"PreToolUse":[{"hooks":[@]}]}}`:             `{"hooks":{"Stop":[]}}`,
		`{"hooks":{"PreToolUse":[{"hooks":[@]}, {"hooks":[1]}]}}`:        `{"hooks":{"PreToolUse":[{"hooks":[1]}]}}`,
		`{"hooks":{"PreToolUse":[{"hooks":[1,@,2]}]}}`:                   `{"hooks":{"PreToolUse":[{"hooks":[1,2]}]}}`,
		`{"a":1,"hooks":{"PreToolUse":[{"hooks":[@,@]},{"hooks":[@]}]}}`: `{"a":1}`,
	} {
		if got := must(t, removeEntries, File{Text: strings.ReplaceAll(text, "@", ours), Exists: true}); got.Text != want {
			t.Errorf("%s became %s, want %s", text, got.Text, want)
		}
	}
}

func TestBrokenSettingsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": 1,\n}":                    "line 3 is not valid JSON",
		"\n{\n// why\n}":                     "line 3 is not valid JSON",
		`{"a": 1`:                            "line 1 is not valid JSON",
		"\xff\xfe{\x00}\x00":                 "line 1 is not valid JSON",
		strings.Repeat("[", 1<<20):           "line 1 is not valid JSON",
		`[]`:                                 "holds no JSON object",
		`{"hooks": null}`:                    `"hooks" must appear once`,
		`{"hooks": ["x"]}`:                   `"hooks" must appear once`,
		`{"hooks": {}, "h\u006foks": {}}`:    `"hooks" must appear once`,
		`{"hooks": {"PreToolUse": {"a":1}}}`: `"PreToolUse" must appear once`,
	} {
		for _, change := range []edit{claudeEntry("general").add, removeEntries} {
			if _, err := change(File{Text: text, Exists: true}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40q: got %v, want %q", text, err, want)
			}
		}
	}
}

func TestInstallingAgainWidensOnlyItsOwnMatcher(t *testing.T) {
	narrow, wide := entry{"Bash", "true", `"a": 1`}, entry{"Bash|Read", "true", `"a": 1`}
	installed := must(t, narrow.add, File{Text: `{"hooks": {"PreToolUse": []}}`, Exists: true}).Text
	for text, want := range map[string]string{
		installed: `["Bash|Read"]`,
		strings.Replace(installed, `"Bash"`, `".*"`, 1):                               `[".*"]`,
		strings.Replace(installed, `"hooks": [`, `"hooks": [{"command": "mine"},`, 1): `["Bash","Bash|Read"]`,
	} {
		got := must(t, wide.add, File{Text: text, Exists: true}).Text
		if gjson.Get(got, listPath+".#.matcher").Raw != want || strings.Count(got, "seconder install") != 1 {
			t.Errorf("%s became %s, want one hook and the matchers %s", text, got, want)
		}
	}
}
