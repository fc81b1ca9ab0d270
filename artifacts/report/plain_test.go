package report

import (
	"encoding/json"
	"flag"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"seconder/artifacts"
)

func TestPlain(t *testing.T) {
	for text, want := range map[string]string{
		"two\r\nlines\tand 缓存 👩‍💻":        "two\nlines\tand 缓存 👩‍💻",
		"\x1b[2J\u009b2J\rover\b\x7f":     `\x1b[2J\u009b2J\rover\b\x7f`,
		"a\u202eb\u2066c\u2028\U000e0041": `a\u202eb\u2066c\u2028\U000e0041`,
		"a\n \u00a0::error::x std::move":  "a\n \u00a0\\::error::x std::move",
		"see ###[error] and ##vso[task]":  `see ###\[error] and ##vso\[task]`,
		"\x9b":                            "\ufffd",
	} {
		if got := Plain(text); got != want {
			t.Errorf("Plain(%q) = %q, want %q", text, got, want)
		}
	}
}

// hostile is made of what some reader would act on, and of the halves of it, which a view might join.
var hostile = rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]string{
	"\x1b[31m", "\x1b]8;;x\a", "\u009b2J", "\x9b", "\x00", "\x7f", "\b", "\r", "\n", "\n\n", "\r\n", "\t", " ", "\u00a0", "\u0085", "\u2028",
	"\u202e", "\u2066", "\u061c", "::planted::", "::", ":", "##[planted]", "##vso[planted]", "#", "[planted]", "%0A", "%s", ",planted=1",
	"<script>", "</pre>", "</title>", "<img src=x>", `" planted="`, "<!--", "&lt;", "[a](b)", "{0}", "```", "a-word-that-fills-a-line", "缓",
}), 1, 6), func(parts []string) string { return strings.Join(parts, "") })

// poison overwrites most strings under v, so a field that is added later is covered too.
func poison(t *rapid.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		if v.CanSet() && rapid.IntRange(0, 2).Draw(t, "keep") < 2 && (v.Type().Name() == "string" || rapid.Bool().Draw(t, "constant")) {
			v.SetString(hostile.Draw(t, "text"))
		}
	case reflect.Pointer:
		poison(t, v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			poison(t, v.Index(i))
		}
	case reflect.Struct:
		for _, field := range v.Fields() {
			poison(t, field)
		}
	}
}

func TestTextStaysTextInEveryView(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"approved", "revise", "proof-failed", "failed"} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			run := samples()[name]
			poison(t, reflect.ValueOf(&run))
			run.Diff = "diff --git a/x " + hostile.Draw(t, "name") + "\n@@ -1 +1 @@\n+" + run.Diff
			style := Style{Color: rapid.Bool().Draw(t, "color"), Width: rapid.SampledFrom([]int{0, 1, 20, 80}).Draw(t, "width")}

			list := List([]artifacts.Entry{run.Record.Entry()}, style, noon)
			var progress strings.Builder
			play(&progress, style, run.Timeline)
			for _, shown := range []string{render(t, "text", run, style), list, progress.String()} {
				inert(t, ownEscapes.ReplaceAllString(shown, ""))
			}
			inert(t, ownAnnotation.ReplaceAllString(render(t, "github", run, style), "$1 $2 $3"))
			inert(t, render(t, "sarif", run, style))
			sameValue(t, render(t, "json", run, style), run.Record)
			ownTagsOnly(t, render(t, "html", run, style))

			summary := render(t, "summary", run, style)
			ownTagsOnly(t, summary)
			for line := range strings.Lines(strings.TrimSpace(summary)) {
				if line[0] != '<' {
					t.Fatalf("Markdown would be parsed from this line on: %q", line)
				}
			}
		}))
	}
}

var (
	ownEscapes    = regexp.MustCompile(`\r\x1b\[K|\x1b\[(1|2|36|1;3[123]|0|22|22;0)m`)
	ownAnnotation = regexp.MustCompile(`(?m)^::(?:error|warning|notice) (title=[^:,\n]*)(,file=[^:,\n]*)?(?:,line=\d+)?::(.*)$`)
)

func inert(t *rapid.T, shown string) {
	acts := func(r rune) bool {
		return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
	}
	for line := range strings.Lines(shown) {
		if !utf8.ValidString(line) || strings.ContainsFunc(line, acts) ||
			strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") || strings.Contains(line, "##vso[") {
			t.Fatalf("this line is more than text: %q", line)
		}
	}
}

func sameValue(t *rapid.T, shown string, r *artifacts.Record) {
	inert(t, shown)
	var decoded artifacts.Record
	if err := json.Unmarshal([]byte(shown), &decoded); err != nil || decoded.Summary != string([]rune(r.Summary)) {
		t.Fatalf("summary %q came back as %q (%v)", r.Summary, decoded.Summary, err)
	}
}

func ownTagsOnly(t *rapid.T, shown string) {
	inert(t, shown)
	attributes := strings.Fields("class id href data-n open lang charset http-equiv name content")
	open := map[string]int{}
	for tokens := html.NewTokenizer(strings.NewReader(shown)); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if token.Type == html.TextToken {
			continue
		}
		foreign := slices.ContainsFunc(token.Attr, func(a html.Attribute) bool { return !slices.Contains(attributes, a.Key) })
		if token.Type == html.EndTagToken {
			open[token.Data]--
		} else {
			open[token.Data]++
		}
		if foreign || open[token.Data] < 0 || token.Type == html.CommentToken || token.Data == "script" || token.Data == "img" {
			t.Fatalf("text became markup: %s", token)
		}
	}
}
