package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"seconder/cmd/internal/e2e"
	"seconder/gate/hook"
	"seconder/internal/environ/need"
	"seconder/internal/modeltest"
)

func TestHosts(t *testing.T) { testscript.Run(t, e2e.Transcripts("hosts")) }

func TestSkillTeachesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	skill, err := os.ReadFile("../../gate/hook/install/skill.md")
	check(t, err)
	var helps string
	for _, use := range regexp.MustCompile("`seconder ([a-z]+)([^`]*)`|`(--[^`]*)`").FindAllStringSubmatch(string(skill), -1) {
		help := helps // A flag by itself belongs to a command named before it.
		if use[1] != "" {
			out, err := exec.Command(e2e.Binary, use[1], "--help").Output()
			if help = string(out); err != nil || !strings.Contains(help, "seconder "+use[1]) {
				t.Errorf("%s: no such command: %v", use[0], err)
			}
			helps += help
		}
		for _, word := range strings.Fields(use[2] + use[3]) {
			if strings.HasPrefix(word, "--") && !strings.Contains(help, word+" ") {
				t.Errorf("%s: no flag %s", use[0], word)
			}
		}
	}
}

func eachRealHost(t *testing.T, hosts []realHost, test func(*testing.T, *hostRig)) {
	for _, host := range hosts {
		t.Run(host.name, func(t *testing.T) {
			t.Parallel()
			test(t, newHostRig(t, host))
		})
	}
}

// made returns the names of the canary files in the project.
func (r *hostRig) made() string {
	paths, _ := filepath.Glob(filepath.Join(r.project, "*.canary"))
	for i, path := range paths {
		paths[i] = strings.TrimSuffix(filepath.Base(path), ".canary")
	}
	return strings.Join(paths, " ")
}

const canaryPolicy = `
[[exceptions]]
action = "deny"
match = "prefix"
pattern = "touch denied"
reason = "this canary must not be made"
`

func TestRealHostObeysTheGateAndFindsTheSkill(t *testing.T) {
	for _, project := range []string{"--project=false", "--project=true"} {
		t.Run(project, func(t *testing.T) {
			eachRealHost(t, realHosts, func(t *testing.T, r *hostRig) {
				r.write(filepath.Join(r.home, ".config", "seconder", "config.toml"), canaryPolicy)
				r.write(filepath.Join(r.project, "asked.sh"), "touch asked.canary\n"+`sh "$UNKNOWN"`)
				program, err := os.ReadFile(e2e.Binary)
				check(t, err)
				installed := filepath.Join(r.project, `it's "a" $(touch injected.canary) \`, "seconder")
				r.write(installed, string(program))
				r.run(installed, "install", r.host, "--gate", "--skill", project)

				sent := r.play("touch allowed.canary", "touch denied.canary", "sh asked.sh", "mv it* gone", "touch ungated.canary")
				if got := r.made(); got != "allowed" {
					t.Errorf("the host made the canaries %q, want only allowed", got)
				}
				skill := "Get an independent second model"
				if r.host == "codex" {
					skill = "seconder/SKILL.md" // It lists skills to this model by name and file alone.
				}
				for _, want := range []string{"this canary must not be made", "ASK: ", "seconder gate gave no answer", skill} {
					if !strings.Contains(sent, want) {
						t.Errorf("the model was not told %q", want)
					}
				}
			})
		})
	}
}

func TestRealHostGuardsItsFileTools(t *testing.T) {
	eachRealHost(t, realHosts, func(t *testing.T, r *hostRig) {
		r.write(filepath.Join(r.project, ".env"), "A=canary-value\n")
		r.run(e2e.Binary, "install", r.host, "--gate")
		sent := r.playCalls(r.fileCalls(".env", "allowed.canary", ".seconder.toml")...)
		if _, err := os.Stat(filepath.Join(r.project, ".seconder.toml")); err == nil || r.made() != "allowed" {
			t.Errorf("the host made the canaries %q, and the policy file: %t; want only allowed", r.made(), err == nil)
		}
		for text, want := range map[string]bool{"canary-value": false, "env files hold secrets": true, "own policy or hook": true} {
			if strings.Contains(sent, text) != want {
				t.Errorf("the model was told %q: %t", text, !want)
			}
		}
	})
}

func TestRealClaudeKeepsItsOwnPromptUnlessAnExceptionAllows(t *testing.T) {
	r := newHostRig(t, realHosts[0])
	r.args = "--print --permission-mode default"
	r.write(filepath.Join(r.home, ".config", "seconder", "config.toml"), `exceptions = [{action = "allow", match = "prefix", pattern = "touch excepted.canary"}]`)
	r.run(e2e.Binary, "install", "claude", "--gate")
	r.play("touch plain.canary", "touch excepted.canary")
	if got := r.made(); got != "excepted" {
		t.Errorf("Claude Code made the canaries %q, want only excepted", got)
	}
}

// judges are the hosts that Auto Mode Gate's files configure.
func judges() []realHost {
	return slices.DeleteFunc(slices.Clone(realHosts), func(host realHost) bool { return host.host != "pi" && host.host != "opencode" })
}

func TestRealHostAsksItsModelOnceWithNoTools(t *testing.T) {
	eachRealHost(t, judges(), func(t *testing.T, r *hostRig) {
		const prompt = `Say "yes" | or <no>, 100% & {env:HOME}`
		model := r.serve(modeltest.Step{Text: "yes"}, modeltest.Step{Status: 500, Text: "out of order"}, modeltest.Step{Text: "retried"})
		ask := func(name string) (string, error) {
			return hook.Ask(t.Context(), r.env, hook.Host(r.host), name, prompt)
		}
		if answer, err := ask("scripted/m"); answer != "yes" || err != nil {
			t.Errorf("got %q, %v; want yes", answer, err)
		}
		if answer, err := ask("scripted/m"); err == nil || !strings.Contains(err.Error(), "out of order") {
			t.Errorf("got %q, %v; want the provider's error", answer, err)
		}
		if requests := model.Requests(); len(requests) != 2 || len(requests[0].Tools) != 0 || !strings.Contains(model.Sent(), prompt) {
			t.Errorf("want two requests with the prompt and no tools, got:\n%s", model.Sent())
		}
		if answer, err := ask("scripted/unknown"); err == nil {
			t.Errorf("an unknown model answered %q", answer)
		}
	})
}

func TestRealHostKeepsAutoModeGateFiles(t *testing.T) {
	eachRealHost(t, judges(), func(t *testing.T, r *hostRig) {
		git := need.Program(t, "git")
		root := map[string]string{"pi": ".pi/agent", "opencode": ".config/opencode"}[r.host]
		r.write(filepath.Join(r.home, root, "auto-mode-gate.json"), `{"shell": "bash", "trustedExecutablePaths": [`+strconv.Quote(git)+`],
			"permissionJudge": {"enabled": true, "model": {"provider": "scripted", "id": "m"}, "timeoutMs": 120000}}`)
		r.write(filepath.Join(r.project, "untracked"), "")
		r.run(e2e.Binary, "install", r.host, "--gate")
		verdict := func(word string) modeltest.Step {
			return modeltest.Step{Text: `{"protocol":"amg-permission-judge/v1","verdict":"` + word + `"}`}
		}
		status := r.call(git + " status --short")
		model := r.serve(r.call("touch bare.canary"), status, verdict("deny"), status, verdict("allow"), modeltest.Step{Text: "done"})
		r.turn()

		requests := model.Requests()
		conversation := requests[len(requests)-1].String()
		if r.made() != "" || strings.Count(conversation, "DENY: ") != 2 || strings.Count(conversation, "?? untracked") != 1 {
			t.Errorf("want two denials, one status and no canary; got the canaries %q and:\n%s", r.made(), conversation)
		}
	})
}

func TestRealHostThatHangsDoesNotHoldUpAsk(t *testing.T) {
	eachRealHost(t, judges(), func(t *testing.T, r *hostRig) {
		model := r.serve(modeltest.Step{Text: "yes", Hang: true})
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			for len(model.Requests()) == 0 && ctx.Err() == nil {
				time.Sleep(10 * time.Millisecond)
			}
			cancel()
		}()
		if answer, err := hook.Ask(ctx, r.env, hook.Host(r.host), "scripted/m", "well?"); !errors.Is(err, context.Canceled) {
			t.Errorf("got %q, %v; want a cancellation", answer, err)
		}
	})
}
