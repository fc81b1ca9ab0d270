package gate

import (
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"seconder/gate/policy"
	"seconder/gate/rules"
	"seconder/gate/shell"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // Before the flags are parsed, so that -rapid.seed still wins.
	m.Run()
}

func newGate(t testing.TB, role rules.Role, config string) Gate {
	t.Helper()
	dir := t.TempDir()
	g := Gate{Role: role, Place: shell.Place{Dir: dir, Root: dir, Home: "/home/u"}}
	write(t, g, "config.toml", config)
	var err error
	if g.Config, err = policy.Load(nil, filepath.Join(dir, "config.toml")); err != nil {
		t.Fatal(err)
	}
	return g
}

func write(t testing.TB, g Gate, name, text string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(g.Place.Dir, name), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, g Gate, line, prefix string) Decision {
	t.Helper()
	d := g.Decide(t.Context(), line)
	if !strings.HasPrefix(d.String(), prefix) {
		t.Errorf("%.80q:\n got %s\nwant %s", line, d, prefix)
	}
	return d
}

const exceptions = `exceptions = [
  { action = "allow", pattern = "git push origin topic", reason = "topic" },
  { action = "allow", pattern = "rm -r build", reason = "build" },
  { action = "allow", pattern = "sudo apt-get update", reason = "update" },
  { action = "allow", pattern = "sh release", reason = "release" },
  { action = "deny", match = "regex", pattern = '(^|[;&|]\s*)rm\s+-r', reason = "recursive" },
  { action = "deny", match = "regex", pattern = 'seq.*\|\s*wc', reason = "counting" },
  { action = "deny", pattern = "make deploy", reason = "deploy" },
  { action = "allow", pattern = "make", reason = "make" },
]`

func TestAnExceptionCoversOneCommand(t *testing.T) {
	g := newGate(t, rules.Builder, exceptions)
	write(t, g, "release.sh", "git push\n")
	write(t, g, "ship.sh", "make deploy\n")
	for want, lines := range map[string][]string{
		"ALLOW: Exception rule: topic":            {"git push origin topic", "  git 'push' origin topic; make", "git push origin topic > log"},
		"ALLOW: Exception rule: build":            {"rm -r build", "rm -r build 2> log"},
		"ALLOW: Exception rule: update":           {"sudo apt-get update"},
		"ALLOW: Exception rule: release":          {"sh release.sh", "sh release-missing.sh"},
		"ALLOW: Command passed configured checks": {"ls && rm -r build", "timeout 9 git push origin topic", "echo make deploy"},
		"DENY: Exception rule: recursive":         {"rm -r src", "rm -r build; rm -r src", "nice rm -r src", "make $(rm -r src)"},
		"DENY: Exception rule: counting":          {"seq 3 | wc", "rm -r build; seq 3 | wc"},
		"DENY: Exception rule: deploy":            {"make deploy", "ls; make 'deploy'", "sh ship.sh", "sh -c 'make deploy'", "/usr/bin/make deploy"},
		"DENY": {
			"make && git push", "make\ngit push", "make | sudo tee x", "make `git push`", "make > /etc/motd", "make < .env", "make; 'unclosed",
			"sudo git push origin topic", "GIT_SSH=./x git push origin topic", "make() { git push; }; make", "echo make; git push # make",
		},
	} {
		for _, line := range lines {
			expect(t, g, line, want)
		}
	}
}

func TestOnlyAPlainlyCoveredLineIsExcepted(t *testing.T) {
	g := newGate(t, rules.General, exceptions)
	for line, want := range map[string]bool{
		"make": true, "make; make check": true, "make; ls": false, "make > log": false, "ls": false, "# make": false,
		"export PATH=bin; make": false, "PATH=bin; make": false,
	} {
		if d := expect(t, g, line, "ALLOW"); d.Excepted != want {
			t.Errorf("%s: Excepted is %v", line, d.Excepted)
		}
	}
}

func TestInARunNoExceptionLiftsTheRole(t *testing.T) {
	g := newGate(t, rules.Builder, "on_pass = 'ask'\n"+exceptions)
	g.InRun = true
	write(t, g, "release.sh", "git push\n")
	for line, want := range map[string]string{
		"git push origin topic": "DENY", "sudo apt-get update": "DENY", "sh release.sh": "DENY", "make deploy": "DENY",
		"rm -r build": "ALLOW", "sh release-missing.sh": "ALLOW", "ls": "ASK",
	} {
		expect(t, g, line, want)
	}
}

func TestAReviewersPipelineComesBackOnlyWithAnAllow(t *testing.T) {
	g := newGate(t, rules.Reviewer, `exceptions = [{ action = "deny", pattern = "git show" }, { action = "allow", match = "regex", pattern = "^(git|make)" }]`)
	expect(t, g, "make", "ALLOW: Exception rule")
	expect(t, g, "make > out", "DENY")
	g.InRun = true
	for line, programs := range map[string][]string{"git log": {"git"}, "git log | head -3": {"git", "head"}, "git show": nil, "git push": nil, "make": nil} {
		d, got := g.Decide(t.Context(), line), []string(nil)
		for _, step := range d.Steps {
			for _, command := range step.Pipeline {
				got = append(got, command.Args[0])
			}
		}
		if !reflect.DeepEqual(got, programs) || (d.Effect == rules.Allow) != (programs != nil) {
			t.Errorf("%s: got %s with %v", line, d, d.Steps)
		}
	}
}

func TestOutcomesOfWhatCannotBeInspected(t *testing.T) {
	for line, key := range map[string]string{"sh missing.sh": "on_unreadable", `bash "$SCRIPT"`: "on_dynamic_child", `rm -r "$DIR"`: "on_dynamic_child", "sh long.sh": "on_truncated"} {
		for _, c := range []struct {
			outcome   string
			contained bool
			want      string
		}{
			{"", false, `ASK: Rule matched: script_inspection.` + key + ` = "ask": `},
			{"", true, "ALLOW"},
			{"allow", false, "ALLOW"},
			{"ask", true, "ASK"},
			{"deny", true, `DENY: Rule matched: script_inspection.` + key + ` = "deny": `},
		} {
			config := "[script_inspection]\nmax_file_bytes = 10\n"
			if c.outcome != "" {
				config += key + " = '" + c.outcome + "'"
			}
			g := newGate(t, rules.Builder, config)
			g.Contained = c.contained
			write(t, g, "long.sh", strings.Repeat("ls\n", 9))
			expect(t, g, line, c.want)
			expect(t, g, line+"; git push", "DENY")
		}
	}
}

func TestFaultsDeny(t *testing.T) {
	g := newGate(t, rules.General, `exceptions = [{ action = "allow", match = "regex", pattern = ".*" }]`)
	for _, line := range []string{"", " \n", "echo 'a", "echo " + strings.Repeat("a", shell.MaxBytes)} {
		expect(t, g, line, "DENY")
	}
	g.Role = "tester"
	expect(t, g, "ls", "DENY")
	expect(t, Gate{Role: rules.General}, "ls", "DENY: the gate failed")
}

func TestAChainedCommandIsNeverCovered(t *testing.T) {
	g := newGate(t, rules.Builder, exceptions)
	allowed := rapid.SampledFrom([]string{"make", "make check > log", "rm -r build", "sudo apt-get update", "git push origin topic", "ls"})
	denied := rapid.SampledFrom([]string{"git push", "rm -r src", "sudo ls", "make deploy", "echo > /etc/motd"})
	joints := rapid.SampledFrom([]string{"A; D", "D; A", "A && D", "A || D", "A | D", "A & D", "A\nD", "A $(D)", "A <(D)", "(A; D) > log"})
	rapid.Check(t, func(r *rapid.T) {
		line := strings.NewReplacer("A", allowed.Draw(r, "allowed"), "D", denied.Draw(r, "denied")).Replace(joints.Draw(r, "joint"))
		if d := g.Decide(t.Context(), line); d.Effect != rules.Deny {
			r.Fatalf("%q: %s", line, d)
		}
	})
}

func TestDecideAtOnce(t *testing.T) {
	g := newGate(t, rules.Builder, exceptions)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { expect(t, g, "make; git push", "DENY") })
		group.Go(func() { expect(t, g, "make", "ALLOW") })
	}
	group.Wait()
}
