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

// hostOptions are the flags that install and uninstall share.
type hostOptions struct {
	gate, skill, project, dryRun bool
	hooks                        []string
}

func (o *hostOptions) bind(command *cobra.Command) *cobra.Command {
	command.Args = arguments(1, 1)
	command.ValidArgs = append(wordsOf(hook.Hosts), "git")
	flags := command.Flags()
	flags.BoolVar(&o.gate, "gate", false, "the gate, which decides on each of the host's shell commands")
	flags.BoolVar(&o.skill, "skill", false, "the skill, which teaches the host to use seconder")
	flags.BoolVar(&o.project, "project", false, "in this repository's settings, not the user's")
	flags.StringSliceVar(&o.hooks, "hook", nil, "for git: the `HOOK` that inspects, pre-commit or pre-push")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the change and write nothing")
	return command
}

func (o *hostOptions) target(sys System, name string) (install.Target, error) {
	host, err := hook.ParseHost(name)
	if err != nil {
		return install.Target{}, fmt.Errorf("%w, or git", err)
	} else if len(o.hooks) > 0 {
		return install.Target{}, errors.New("--hook is for git; a coding agent takes --gate and --skill")
	}
	if o.project {
		return install.ForProject(host, sys.Dir), nil
	}
	return install.ForUser(host, sys.Env)
}

type planner = func() (install.Change, error)

func (o *hostOptions) change(sys System, gate, skill planner) error {
	var plans []planner
	if o.gate {
		plans = append(plans, gate)
	}
	if o.skill {
		plans = append(plans, skill)
	}
	return o.apply(sys, plans)
}

func (o *hostOptions) changeGit(ctx context.Context, sys System, plan func(dir, name string) (install.Change, error)) error {
	dir, err := sys.runner().HooksDir(ctx)
	var plans []planner
	for _, name := range install.GitHooks {
		if slices.Contains(o.hooks, name) {
			plans = append(plans, func() (install.Change, error) { return plan(dir, name) })
		}
	}
	if o.gate || o.skill || len(plans) < max(1, len(o.hooks)) {
		return errors.New("git takes --hook pre-commit, --hook pre-push or both, and no --gate, --skill or --role")
	} else if err != nil {
		return err
	}
	return o.apply(sys, plans)
}

// apply plans all parts before it writes any, so that a refusal leaves all as it was.
func (o *hostOptions) apply(sys System, plans []planner) (err error) {
	changes := make([]install.Change, len(plans))
	for i, plan := range plans {
		if changes[i], err = plan(); err != nil {
			return err
		}
	}
	for _, change := range changes {
		if o.dryRun {
			fmt.Fprintln(sys.Stdout, report.Plain(change.Preview()))
			continue
		}
		if err := change.Apply(); err != nil {
			return err
		}
		fmt.Fprintln(sys.Stdout, report.Plain(change.String()))
	}
	return nil
}

func installCommand(sys System) *cobra.Command {
	var options hostOptions
	var role rules.Role
	command := options.bind(&cobra.Command{
		Use:     "install claude|codex|opencode|pi|git",
		Short:   "Put the gate or the skill into a coding agent, or a hook into git",
		Example: "  seconder install claude --gate --skill\n  seconder install pi --gate --role builder --project\n  seconder install git --hook pre-push",
		RunE: func(c *cobra.Command, args []string) error {
			if args[0] == "git" {
				options.gate = options.gate || role != ""
				return options.changeGit(c.Context(), sys, func(dir, name string) (install.Change, error) { return install.AddGitHook(dir, name, sys.Self) })
			}
			target, err := options.target(sys, args[0])
			if err != nil {
				return err
			}
			return runInstall(sys, options, target, role)
		},
	})
	roleFlag(command, &role, "the gate's `ROLE`, by default general, or strict if the host has an auto-mode-gate.json")
	return command
}

func runInstall(sys System, options hostOptions, target install.Target, role rules.Role) (err error) {
	switch {
	case !options.gate && role != "":
		return errors.New("--role is the gate's; add --gate")
	case !options.gate && !options.skill:
		return errors.New("nothing to install; add --gate, --skill or both")
	case options.gate && role == "":
		if role, err = target.DefaultRole(sys.Env); err != nil {
			return err
		}
	}
	addGate := func() (install.Change, error) { return target.AddGate(sys.Self, role) }
	if err := options.change(sys, addGate, target.AddSkill); err != nil {
		return err
	}
	if options.gate && !options.dryRun {
		fmt.Fprintf(sys.Stdout, "The gate's role is %s. %s\n", role, target.NextStep())
	}
	return nil
}
