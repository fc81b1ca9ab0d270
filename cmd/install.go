package cmd

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"seconder/artifacts/report"
	"seconder/gate/hook"
	"seconder/gate/hook/install"
	"seconder/gate/rules"
)

// hostOptions are the flags that install and uninstall share.
type hostOptions struct{ gate, skill, project, dryRun bool }

func (o *hostOptions) bind(command *cobra.Command) *cobra.Command {
	command.Args = arguments(1, 1)
	command.ValidArgs = wordsOf(hook.Hosts)
	flags := command.Flags()
	flags.BoolVar(&o.gate, "gate", false, "the gate, which decides on each of the host's shell commands")
	flags.BoolVar(&o.skill, "skill", false, "the skill, which teaches the host to use seconder")
	flags.BoolVar(&o.project, "project", false, "in this repository's settings, not the user's")
	flags.BoolVar(&o.dryRun, "dry-run", false, "show the change and write nothing")
	return command
}

func (o *hostOptions) target(sys System, name string) (install.Target, error) {
	host, err := hook.ParseHost(name)
	if err != nil {
		return install.Target{}, err
	}
	if o.project {
		return install.ForProject(host, sys.Dir), nil
	}
	return install.ForUser(host, sys.Env)
}

// change plans both parts before it writes either, so that a refusal leaves all as it was.
func (o *hostOptions) change(sys System, gate, skill func() (install.Change, error)) error {
	var changes []install.Change
	for _, part := range []struct {
		wanted bool
		plan   func() (install.Change, error)
	}{{o.gate, gate}, {o.skill, skill}} {
		if !part.wanted {
			continue
		}
		change, err := part.plan()
		if err != nil {
			return err
		}
		changes = append(changes, change)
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
		Use:     "install claude|codex|opencode|pi",
		Short:   "Put the gate or the skill into a coding agent",
		Example: "  seconder install claude --gate --skill\n  seconder install pi --gate --role builder --project",
		RunE: func(_ *cobra.Command, args []string) error {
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
