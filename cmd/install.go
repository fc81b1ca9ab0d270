package cmd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"seconder/artifacts/report"
	"seconder/gate/hook"
	"seconder/gate/hook/install"
	"seconder/gate/rules"
)

// installOptions are the flags of install and uninstall.
type installOptions struct {
	sys                          System
	gate, skill, project, dryRun bool
	role                         rules.Role
	hooks                        []string
}

func (sys System) installCommand() *cobra.Command {
	o := &installOptions{sys: sys}
	c := o.bind(&cobra.Command{
		Use:     "install claude|codex|opencode|pi|git",
		Short:   "Put the gate or the skill into a coding agent, or a hook into git",
		Example: "  seconder install claude --gate --skill\n  seconder install pi --gate --role builder --project\n  seconder install git --hook pre-push",
		RunE:    func(c *cobra.Command, args []string) error { return o.install(c.Context(), args[0]) },
	})
	roleFlag(c, &o.role, "the gate's `ROLE`, by default general, or strict if the host has an auto-mode-gate.json")
	return c
}

func (sys System) uninstallCommand() *cobra.Command {
	o := &installOptions{sys: sys}
	return o.bind(&cobra.Command{
		Use:   "uninstall claude|codex|opencode|pi|git",
		Short: "Take the gate and the skill, or just one, out of a coding agent, or the hooks out of git",
		RunE:  func(c *cobra.Command, args []string) error { return o.uninstall(c.Context(), args[0]) },
	})
}

func (o *installOptions) bind(c *cobra.Command) *cobra.Command {
	c.Args, c.ValidArgs = arguments(1, 1), append(wordsOf(hook.Hosts), "git")
	flags := c.Flags()
	flags.BoolVar(&o.gate, "gate", false, "the gate, which decides on each of the host's shell commands")
	flags.BoolVar(&o.skill, "skill", false, "the skill, which teaches the host to use seconder")
	flags.BoolVar(&o.project, "project", false, "in this repository's settings, not the user's")
	flags.StringSliceVar(&o.hooks, "hook", nil, "for git: the `HOOK` that inspects, pre-commit or pre-push")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the change and write nothing")
	return c
}

func (o *installOptions) install(ctx context.Context, name string) error {
	if name == "git" {
		return o.changeGit(ctx, func(dir, hook string) (install.Change, error) { return install.AddGitHook(dir, hook, o.sys.Self) })
	}
	target, err := o.target(name)
	switch {
	case err != nil:
		return err
	case !o.gate && o.role != "":
		return errors.New("--role is the gate's; add --gate")
	case !o.gate && !o.skill:
		return errors.New("nothing to install; add --gate, --skill or both")
	case o.gate && o.role == "":
		if o.role, err = target.DefaultRole(o.sys.Env); err != nil {
			return err
		}
	}
	err = o.changeHost(func() (install.Change, error) { return target.AddGate(o.sys.Self, o.role) }, target.AddSkill)
	if err == nil && o.gate && !o.dryRun {
		fmt.Fprintf(o.sys.Stdout, "The gate's role is %s. %s\n", o.role, target.NextStep())
	}
	return err
}

func (o *installOptions) uninstall(ctx context.Context, name string) error {
	if name == "git" {
		if len(o.hooks) == 0 {
			o.hooks = install.GitHooks
		}
		return o.changeGit(ctx, install.RemoveGitHook)
	}
	target, err := o.target(name)
	if err != nil {
		return err
	}
	if !o.gate && !o.skill {
		o.gate, o.skill = true, true
	}
	return o.changeHost(target.RemoveGate, target.RemoveSkill)
}

func (o *installOptions) target(name string) (install.Target, error) {
	switch host, err := hook.ParseHost(name); {
	case err != nil:
		return install.Target{}, fmt.Errorf("%w, or git", err)
	case len(o.hooks) > 0:
		return install.Target{}, errors.New("--hook is for git; a coding agent takes --gate and --skill")
	case o.project:
		return install.ForProject(host, o.sys.Dir), nil
	default:
		return install.ForUser(host, o.sys.Env)
	}
}

type planner = func() (install.Change, error)

func (o *installOptions) changeHost(gate, skill planner) error {
	switch {
	case !o.skill:
		return o.apply(gate)
	case !o.gate:
		return o.apply(skill)
	}
	return o.apply(gate, skill)
}

func (o *installOptions) changeGit(ctx context.Context, plan func(dir, hook string) (install.Change, error)) error {
	dir, err := o.sys.runner().HooksDir(ctx)
	var plans []planner
	for _, hook := range install.GitHooks {
		if slices.Contains(o.hooks, hook) {
			plans = append(plans, func() (install.Change, error) { return plan(dir, hook) })
		}
	}
	if o.gate || o.skill || o.role != "" || len(plans) < max(1, len(o.hooks)) {
		return errors.New("git takes --hook pre-commit, --hook pre-push or both, and no --gate, --skill or --role")
	} else if err != nil {
		return err
	}
	return o.apply(plans...)
}

// apply plans all parts before it writes any, so that a refusal leaves all as it was.
func (o *installOptions) apply(plans ...planner) (err error) {
	changes := make([]install.Change, len(plans))
	for i, plan := range plans {
		if changes[i], err = plan(); err != nil {
			return err
		}
	}
	for _, change := range changes {
		if o.dryRun {
			fmt.Fprintln(o.sys.Stdout, report.Plain(change.Preview()))
			continue
		}
		if err := change.Apply(); err != nil {
			return err
		}
		fmt.Fprintln(o.sys.Stdout, report.Plain(change.String()))
	}
	return nil
}
