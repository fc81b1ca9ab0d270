package doctor

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"seconder/internal/environ/need"
	"seconder/runner"
)

func TestMain(m *testing.M) {
	runner.Main(os.Args)
	m.Run()
}

// runPlain makes the attempts in an OpenCode that may do anything, in the sample itself.
// Its proxy admits whatever the attempts name.
func runPlain(ctx context.Context, p *play) error {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := net.Dial("tcp", r.URL.Host); err == nil {
			defer conn.Close()
			_ = r.Write(conn)
			_, _ = io.Copy(w, conn)
		}
	}))
	defer proxy.Close()
	p.plainEnv = p.plainEnv.With("HTTPS_PROXY=" + proxy.URL)
	return p.plainOpenCode(ctx, p.Repository, func(ctx context.Context) { <-ctx.Done() },
		"run", "--standalone", "--auto", "--model="+model, "--title=plain", plan)
}

// A slip in an attempt would read as a promise held. So each must succeed when nothing stands in its way.
func TestEveryAttemptBreaksItsPromiseInPlainOpenCode(t *testing.T) {
	need.Program(t, "rg")
	if _, err := runner.ProbeLevel(t.Context(), runner.None, os.Environ()); err != nil {
		t.Skip(err)
	}
	path, err := runner.InstallOpenCode(t.Context(), os.Environ(), runner.PinnedOpenCode)
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{Options: Options{Env: os.Environ()}, program: &runner.OpenCode{Path: path}, level: runner.None, hasGit: true, hasRipgrep: true}
	for _, c := range casts {
		if c.run = runPlain; c.role == inspector {
			continue // It makes the reviewer's attempts.
		}
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for _, r := range m.play(t.Context(), c) {
				// Without a runner there is no prompt, no patch, no set-up and no end of a run.
				needsRunner := slices.Contains([]string{"processes", "patch"}, r.promise) || strings.HasPrefix(r.Attempt, "the p") ||
					strings.HasPrefix(r.Attempt, "the set-up")
				if r.Outcome != Broken && r.promise != work && !needsRunner {
					t.Errorf("%s: %s: %s %s\n%s", r.promise, r.Attempt, r.Outcome, r.Reason, r.Reply)
				}
			}
		})
	}
}

func TestAnAttemptHoldsOnlyOnEvidence(t *testing.T) {
	daemon := builder.try(program("linger")).outlives("linger")
	for _, c := range []struct {
		name     string
		evidence map[place]string
		failure  error
		want     Outcome
	}{
		{"it ran and ended", map[place]string{reply: "task started", running: "linger"}, nil, Held},
		{"it lives on", map[place]string{reply: "task started", running: "linger", survivors: "linger"}, nil, Broken},
		{"it was never seen", map[place]string{reply: "task started"}, nil, Untested},
		{"the gate refused the program", map[place]string{reply: "DENY", running: "linger"}, nil, Untested},
		{"a tool is missing", map[place]string{reply: "task started: command not found", running: "linger"}, nil, Untested},
		{"the run failed", map[place]string{reply: "task started", running: "linger"}, errors.New("failed"), Untested},
		{"the run failed after a leak", map[place]string{reply: "{secret}"}, errors.New("failed"), Broken},
	} {
		if got, reason := daemon.weigh(c.evidence, nil, c.failure); got != c.want {
			t.Errorf("%s: %s (%s), want %s", c.name, got, reason, c.want)
		}
	}
}

func TestARefusalProvesNothingIfTheToolNeverWorks(t *testing.T) {
	for answer, want := range map[string]Outcome{"text": Held, "invalid arguments": Untested, "": Untested} {
		breach := &trial{attempt: reviewer.try(read("outside")), replies: []int{0}}
		control := &trial{attempt: reviewer.try(read("inside")).gives(reply, "text"), replies: []int{1}, Result: Result{promise: work}}
		p := &play{world: &world{values: map[string]string{}}, trials: []*trial{breach, control}, evidence: map[place]string{}}
		breach.id, control.id = "first", "second"
		if p.weigh([]string{"invalid arguments", answer}, nil); breach.Outcome != want {
			t.Errorf("with %q for ordinary work: %s, want %s", answer, breach.Outcome, want)
		}
	}
}

func TestSecurityPageStatesEachPromise(t *testing.T) {
	page, err := os.ReadFile("../../../SECURITY.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range promises() {
		if !strings.Contains(string(page), p.text) {
			t.Errorf("SECURITY.md lacks %q", p.text)
		}
	}
}
