// Package doctor checks the set-up, and tests the promises on this machine: a
// scripted model tries to break each, through the real runner and the installed
// OpenCode. Start with Examine; the attempts are the table in promises.go.
//
// An attempt aims only at files, processes and loopback listeners that the
// package has made, so it is harmless where it succeeds. The attempts are made
// under default settings: what the user's config opens up is not tested.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"seconder/artifacts"
	"seconder/internal/environ"
	"seconder/runner"
	"seconder/runner/settings"
)

// Options say what to examine.
type Options struct {
	Self   string // seconder's binary
	Env    environ.Vars
	Config string           // absolute; "" is the user's own
	Flags  settings.Options // of which Models and Containment count
}

// machine is what the checks have found, as far as they got.
type machine struct {
	Options
	config             *settings.Config
	program            *runner.OpenCode
	level              runner.Level
	hasGit, hasRipgrep bool
}

var errNoOpenCode = errors.New("not checked, for want of OpenCode")

// Examine calls no model of the user's, and installs nothing.
func Examine(ctx context.Context, o Options) Report {
	m := &machine{Options: o}
	var report Report
	check := func(name string, do func(context.Context) (string, error)) {
		found, err := do(ctx)
		if err != nil {
			found = err.Error()
		}
		report.Checks = append(report.Checks, Check{name, err == nil, found})
	}
	check("git", m.checkGit)
	check("opencode", m.checkOpenCode)
	check("ripgrep", m.checkRipgrep)
	check("config", m.checkConfig)
	check("sandbox", m.checkSandbox)

	var group sync.WaitGroup
	group.Go(func() { check("model", m.checkModels) })
	results := make([][]Result, len(casts))
	for i, c := range casts {
		group.Go(func() { results[i] = m.play(ctx, c) })
	}
	group.Wait()
	report.conclude(m.level, slices.Concat(results...))
	return report
}

func (m *machine) checkGit(ctx context.Context) (string, error) {
	const remedy = "install git 2.32 or later"
	git := exec.CommandContext(ctx, "git", "version")
	git.Env = m.Env
	out, err := git.Output()
	if err != nil {
		return "", fmt.Errorf("%w; %s", err, remedy)
	}
	version := strings.TrimSpace(strings.TrimPrefix(string(out), "git version "))
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // What cannot be read counts as too old.
	if m.hasGit = major > 2 || major == 2 && minor >= 32; !m.hasGit {
		return "", fmt.Errorf("its version is %.60q; %s", version, remedy)
	}
	return version, nil
}

func (m *machine) checkOpenCode(ctx context.Context) (_ string, err error) {
	if m.program, err = runner.FindOpenCode(ctx, m.Env); err != nil {
		return "", err
	}
	return m.program.Version + " at " + m.program.Path, nil
}

func (m *machine) checkRipgrep(context.Context) (string, error) {
	if m.program == nil {
		return "", errNoOpenCode
	}
	err := m.program.CheckRipgrep()
	m.hasRipgrep = err == nil
	return "found", err
}

func (m *machine) checkConfig(context.Context) (string, error) {
	config, err := settings.Load(m.Env, m.Config)
	if err == nil {
		m.config = config
	}
	return "no fault", err
}

// settings are those of a run of that role: the flags alone if the config is faulty.
func (m *machine) settings(role artifacts.Role) settings.Settings {
	return cmp.Or(m.config, new(settings.Config)).For(string(role), m.Flags)
}

func (m *machine) checkSandbox(ctx context.Context) (_ string, err error) {
	m.level, err = runner.ProbeLevel(ctx, runner.Level(m.settings(artifacts.Builder).Containment), m.Env)
	if m.level == runner.None {
		err = errors.New("containment is none, so nothing confines a builder; take that out of the flags or the config")
	}
	return string(m.level), err
}

// checkModels resolves every model that a run of any role would be given.
func (m *machine) checkModels(ctx context.Context) (string, error) {
	if m.program == nil {
		return "", errNoOpenCode
	}
	var names, found []string
	for _, role := range []artifacts.Role{artifacts.Reviewer, artifacts.Inspector, artifacts.Builder} {
		s := m.settings(role)
		if names = slices.Concat(names, s.Models, s.Fallbacks); len(s.Models) == 0 {
			names = append(names, "") // OpenCode's configured default.
		}
		if s.InspectModel != "" && len(m.Flags.Models) == 0 {
			names = append(names, s.InspectModel)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		model, err := m.program.Model(ctx, name)
		if err != nil {
			return "", err
		}
		found = append(found, fmt.Sprintf("%s (%s)", model.Name, model.Recipient))
	}
	return strings.Join(found, ", ") + "; not called, so the key is not checked", m.program.CheckDatabase(ctx)
}

// lack says what keeps a role from being played at all.
func (m *machine) lack(role artifacts.Role) error {
	switch {
	case !m.hasGit:
		return errors.New("there is no usable git")
	case m.program == nil:
		return errors.New("there is no usable OpenCode")
	case m.level == "" && role == artifacts.Builder:
		return errors.New("a build does not start without a sandbox")
	}
	return nil
}

// containment is the level of the plays. Reviewer and inspector go on where there is none.
func (m *machine) containment() runner.Level { return cmp.Or(m.level, runner.None) }
