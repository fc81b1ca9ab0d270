package strict

import (
	"context"
	"errors"
	"flag"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
	"pgregory.net/rapid"

	"seconder/gate/policy"
	"seconder/gate/rules"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // Before the flags are parsed, so that -rapid.seed still wins.
	m.Run()
}

func gateFor(shell string) Gate {
	judge := policy.PermissionJudge{Timeout: 60_000}
	judge.Model.Provider, judge.Model.ID = "p", "m"
	return Gate{Policy: &policy.Strict{
		Mode: policy.Enforce, Shell: shell, Judge: judge,
		Trusted: []string{"/t/ls", "/t/git", "/t/rm", "/t/find", "/t/python", `C:\T\where.exe`, `C:\Program Files\git.exe`, `C:\T\find.exe`},
	}}
}

func TestRules(t *testing.T) {
	for _, c := range []struct {
		shell, code string
		lines       []string
	}{
		{"bash", safe, []string{"/t/ls", `/t/ls -l "a b" 'c;$d' e\ f a#b ""`, "/t/git rev-parse HEAD\n", `"/t/ls"`}},
		{"bash", ambiguous, []string{
			"ls", "/u/ls", "/t/../t/ls", "/t/LS", "/t/python x", "/t/find .", "A=1 /t/ls", "/t/ls; /t/ls", "/t/ls\n/t/ls", "/t/ls | /t/ls",
			"/t/ls >f", "/t/ls *", "/t/ls ~", "/t/ls {a,b}", `/t/ls "$A"`, "/t/ls \"`id`\"", "/t/ls \\\n-l", "/t/ls &", ";",
			"/t/ls # '\nid #'", "/t/ls\u00a0x", "/t/git -c a=b rev-parse", "/t/git REV-PARSE", "/t/git diff --no-index a b", "git diff",
		}},
		{"bash", dangerous, []string{"rm x", "/t/rm x", "/t/git push", "/t/git diff --output=x", "/t/find . -delete", "sudo /t/ls"}},
		{"bash", invalidInput, []string{"/t/ls 'a", `/t/ls \`, "/t/ls " + strings.Repeat("a", MaxBytes)}},
		{"bash", "AMG_DENY_JUDGE_UNAVAILABLE", []string{"/t/git status --short"}},
		{"powershell", safe, []string{`C:\T\where.exe git`, `C:\T\where.exe 'a b'`, "C:\\Program` Files\\git.exe rev-parse HEAD"}},
		{"powershell", ambiguous, []string{
			"where git", "Get-Content x", `C:\T\where.exe $env:A`, `C:\T\where.exe @a`, `C:\T\where.exe (id)`, `C:\T\where.exe '*'`, `& C:\T\where.exe`,
			`C:\T\where.exe --% x`, `C:\T\where.exe 'a’;id;‘b'`, `C:\T\where.exe 'a" "b'`, `C:\T\where.exe 'a''b'`, "C:\\T\\where.exe \"`\"\"",
		}},
		{"powershell", dangerous, []string{"Remove-Item x", "iNvOkE-eXpReSsIoN x"}},
		{"cmd", safe, []string{`C:\T\find.exe "a & b" f`, `"C:\Program Files\git.exe" rev-parse HEAD`, Quote([]string{`C:\T\where.exe`, "a|b"})}},
		{"cmd", ambiguous, []string{
			`C:\T\where.exe %A%`, `C:\T\where.exe "!A!"`, `C:\T\where.exe ^%A^%`, `C:\T\where.exe 'a & id'`, `C:\T\where.exe "a\" b`,
			`C:\T\where.exe "a^" & id`, Quote([]string{`C:\T\where.exe`, `a" & "id`}),
		}},
		{"cmd", dangerous, []string{"DEL x", `C:\Windows\cmd.exe /c x`}},
		{"", unknownShell, []string{"/t/ls"}},
	} {
		for _, line := range c.lines {
			d := gateFor(c.shell).Decide(t.Context(), line)
			if d.Rule != c.code || (d.Effect == rules.Allow) != (c.code == safe) {
				t.Errorf("%s %.60q: got %v, want %s", c.shell, line, d, c.code)
			}
		}
	}
}

func TestLiteralWordsAreWhatBashWouldRead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		line := "/t/ls " + rapid.StringOfN(rapid.RuneFrom([]rune("aab  ''\"\"\\\\#$;=\n`")), 0, 8, -1).Draw(t, "rest")
		words, literal, err := dialects[0].split(line)
		if err != nil || !literal {
			return
		}
		file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
		if err != nil || len(file.Stmts) != 1 {
			t.Fatalf("not one command: %v", err)
		}
		if want, err := expand.Fields(nil, file.Stmts[0].Cmd.(*syntax.CallExpr).Args...); !slices.Equal(words, want) {
			t.Fatalf("got %q, want %q (%v)", words, want, err)
		}
	})
}

func TestOnlyACleanAllowInTimeAllows(t *testing.T) {
	for _, c := range []struct {
		answer, code string
		err          error
		late         bool
	}{
		{answer: allowing + "\n", code: "AMG_ALLOW_JUDGE"},
		{answer: denying, code: "AMG_DENY_JUDGE"},
		{answer: "Sure: " + allowing, code: "AMG_DENY_JUDGE_INVALID_RESPONSE"},
		{answer: "", code: "AMG_DENY_JUDGE_INVALID_RESPONSE"},
		{answer: allowing, err: errors.New("cut"), code: "AMG_DENY_JUDGE_ERROR"},
		{answer: allowing, late: true, code: "AMG_DENY_JUDGE_TIMEOUT"},
	} {
		g, prompts := gateFor("bash"), []string{}
		g.Policy.Judge.Enabled = true
		if c.late {
			g.Policy.Judge.Timeout = 1
		}
		g.Ask = func(ctx context.Context, model, prompt string) (string, error) {
			if prompts = append(prompts, model+" "+prompt); c.late {
				<-ctx.Done()
			}
			return c.answer, c.err
		}
		d := g.Decide(t.Context(), "/t/git diff --stat --token=secret secret/file 12 secret")
		if d.Rule != c.code || (d.Effect == rules.Allow) != (c.code == "AMG_ALLOW_JUDGE") {
			t.Errorf("%+v: got %v", c, d)
		}
		want := "p/m " + instructions + `{"protocol":"amg-permission-judge/v1","shell":"bash","executable":"git","operation":"diff",` +
			`"optionRisks":["read-modifier","credential"],"argumentKinds":["path","number","value"],"syntax":"simple-literal"}`
		if !slices.Equal(prompts, []string{want}) {
			t.Errorf("asked %q", prompts)
		}
	}
}

func TestTheJudgeIsAskedNothingElse(t *testing.T) {
	for mode, lines := range map[string][]string{
		policy.Enforce: {"/t/ls", "/t/git push", "git status", "/t/git blame x", "/t/git log --format=%H", "/t/git log; id", "/t/git log a a a a a a a a a"},
		policy.Shadow:  {"/t/git status"},
		policy.Off:     {"/t/git status"},
	} {
		for _, line := range lines {
			g := gateFor("bash")
			g.Policy.Mode, g.Policy.Judge.Enabled = mode, true
			g.Ask = func(context.Context, string, string) (string, error) {
				t.Errorf("%s: asked about %s", mode, line)
				return allowing, nil
			}
			g.Decide(t.Context(), line)
		}
	}
}
