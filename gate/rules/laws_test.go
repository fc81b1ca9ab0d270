package rules

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"seconder/gate/shell"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var aBuilder = Scope{Role: Builder, Place: nowhere}

// wrappings run a line: %s takes it as it is, and %q as one quoted word.
var wrappings = []string{
	"(\n%s\n)", "{\n%s\n} 2>&1 | cat", "{\n%s\n} &", "if true; then\n%s\nfi", "if false; then :; else\n%s\nfi", "false || {\n%s\n}",
	"for n in 1 2; do\n%s\ndone", "while :; do\n%s\ndone", "case $1 in *)\n%s\n;; esac", "echo \"$(\n%s\n)\"", "cat <(\n%s\n)",
	"sh -c %q", "bash -euc %q", "eval %q", "env A=1 timeout 5 nice sh -c %q", "echo %q | bash", "bash <<< %q", "trap %q EXIT",
	"code=%q; eval \"$code\"", "find . -maxdepth 0 -exec sh -c %q \\;", "git -c alias.z='!sh -c' z %q", "watch %q",
	"printf %%s %q > /tmp/w.sh; sh /tmp/w.sh",
}

func wrap(wrapping, line string) string {
	if strings.Contains(wrapping, "%q") {
		wrapping, line = strings.Replace(wrapping, "%q", "%s", 1), shell.Quote([]string{line})
	}
	return fmt.Sprintf(wrapping, line)
}

func TestWrappingADeniedLineNeverAllowsIt(t *testing.T) {
	denied := rapid.SampledFrom(lines(t, "builder-denied"))
	rapid.Check(t, func(t *rapid.T) {
		line := denied.Draw(t, "line")
		for _, wrapping := range rapid.SliceOfN(rapid.SampledFrom(wrappings), 1, 3).Draw(t, "wrappings") {
			if !strings.Contains(wrapping, "find") || !strings.Contains(line, "{}") { // Find would fill those in.
				line = wrap(wrapping, line)
			}
		}
		if d := decide(aBuilder, line); d.Effect != Deny || d.Rule == "error" {
			t.Fatalf("%q gives %+v", line, d)
		}
	})
}

func TestAppendingNeverLoosensADecision(t *testing.T) {
	some := rapid.SampledFrom(slices.Concat(lines(t, "builder-denied"), lines(t, "builder-allowed")))
	rapid.Check(t, func(t *rapid.T) {
		s := Scope{Role: rapid.SampledFrom([]Role{Builder, General}).Draw(t, "role"), Place: nowhere}
		line := "{\n" + some.Draw(t, "line") + "\n}"
		longer := line + rapid.SampledFrom([]string{"; ", " && ", " || ", " | ", " & ", "\n"}).Draw(t, "operator") + some.Draw(t, "more")
		if before, after := decide(s, line), decide(s, longer); after.Effect < before.Effect {
			t.Fatalf("%q gives %+v, but %q gives %+v", line, before, longer, after)
		}
	})
}

// respell writes a word in a mixture of the shell's ways to quote.
func respell(t *rapid.T, word string) string {
	spelled := "''"
	for _, r := range word {
		ways := []string{shell.Quote([]string{string(r)}), fmt.Sprintf(`$'\u%04x'`, r)}
		if r != '\n' {
			ways = append(ways, `\`+string(r))
		}
		if !strings.ContainsRune("$`\"\\", r) {
			ways = append(ways, `"`+string(r)+`"`)
		}
		spelled += rapid.SampledFrom(ways).Draw(t, "way")
	}
	return spelled
}

func TestQuotingNeverChangesADecision(t *testing.T) {
	var commands [][]string
	for _, name := range []string{"builder-denied", "builder-allowed", "reviewer-denied", "reviewer-allowed"} {
		for _, line := range lines(t, name) {
			if steps, err := shell.Steps(line); err == nil && steps[0].Group == nil {
				commands = append(commands, steps[0].Pipeline[0].Args)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SampledFrom(commands).Draw(t, "args")
		var words []string
		for _, arg := range args {
			words = append(words, respell(t, arg))
		}
		plain, quoted := shell.Quote(args), strings.Join(words, " ")
		if a, b := decide(aBuilder, plain), decide(aBuilder, quoted); a != b {
			t.Fatalf("%s gives %+v, but %s gives %+v", plain, a, quoted, b)
		}
		a, _ := reviewer.Review(plain)
		if b, _ := reviewer.Review(quoted); a != b {
			t.Fatalf("for a reviewer, %s gives %+v, but %s gives %+v", plain, a, quoted, b)
		}
	})
}

// shapes are long lines: a start, a part that is repeated, and an end.
var shapes = [][3]string{
	{"", "touch a; ", ""}, {"", "make && ", "make"}, {"", "a=1 || ", "b"}, {"", "cat | ", "cat"}, {"rm ", "a/b ", ""}, {"git -", "p", ""},
	{"echo ", "'a'\"b\"", ""}, {"echo ", "$(pwd) ", ""}, {"echo $((", "1+", "1))"}, {"cat > f <<E\n", "text $x\n", "E"},
	{"if a; then b; ", "elif c; then d=1; ", "fi"}, {"case a in ", "b) c=1;; ", "esac"}, {"", "f() { a; }; ", ""}, {"", "echo a >> f; ", "sh f"},
	{"git ", "-c alias.a=b ", "a"}, {"find . ", "-exec a {} + ", ""}, {"echo {", "a,", "b}"}, {"wrap ", "git a ", ""}, {"", "wrap sh -c 'a b'; ", ""},
	{"python -c '", "os.system(\"a\"); ", "'"}, {"node -e '", "a.b(\"c\" + d);", "'"}, {"perl -e '\"", "$a", "\"'"},
}

// Memory stands in for time here, since it does not depend on the machine's load.
func TestWorkGrowsLinearly(t *testing.T) {
	allocated := func(shape [3]string, n int) float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if d := decide(aBuilder, shape[0]+strings.Repeat(shape[1], n)+shape[2]); d.Rule == "error" {
			t.Errorf("%q: %s", shape, d.Reason)
		}
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc - before.TotalAlloc)
	}
	for _, shape := range shapes {
		if growth := allocated(shape, 8000) / allocated(shape, 1000); growth > 16 {
			t.Errorf("%q: 8 times the length takes %.0f times the memory", shape, growth)
		}
	}
}

func FuzzDecide(f *testing.F) {
	for _, name := range []string{"builder-denied", "builder-allowed", "reviewer-denied", "reviewer-allowed"} {
		for _, line := range lines(f, name) {
			f.Add(line)
		}
	}
	f.Fuzz(func(t *testing.T, line string) {
		decide(Scope{Role: General, Place: nowhere}, line)
		if d := decide(Scope{Role: Builder, Place: nowhere, Loopback: true}, line); strings.ContainsAny(d.Reason, "\n\x00") && d.Rule != "error" {
			t.Errorf("the reason %q is not one line of text", d.Reason)
		}
		if d := decide(aBuilder, "git push\n"+line); d.Effect != Deny {
			t.Errorf("what follows git push makes it %+v", d)
		}
		_, steps := reviewer.Review(line)
		for _, step := range steps {
			for _, command := range step.Pipeline {
				if program, err := reviewer.ReviewCommand(command.Args); err == nil && program.Args != nil && program.Xargs == nil {
					if d := decide(aBuilder, shell.Quote(program.Args)); shell.Listed("git-history git-remote outside git-folder network", d.Rule) {
						t.Errorf("a reviewer may run what a builder may not: %+v", d)
					}
				}
			}
		}
	})
}

func BenchmarkDecide(b *testing.B) {
	for b.Loop() {
		decide(aBuilder, "cd /repo && go test ./... 2>&1 | tail -20 && git diff --stat > /tmp/stat")
	}
}
