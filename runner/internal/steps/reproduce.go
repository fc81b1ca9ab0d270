package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"seconder/artifacts"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/result"
	"seconder/runner/internal/suite"
)

// Limits on a reproduction, which is stored in the Record.
const (
	maxTestBytes = 256 << 10
	maxFixBytes  = 64 << 10
	maxTestTime  = 5 * time.Minute
)

// writtenTest is a reproducer's result block, and the tree that it left.
type writtenTest struct {
	Reproduced bool     `json:"reproduced"`
	Command    string   `json:"command"`
	Tests      []string `json:"tests"`
	Note       string   `json:"note"`

	tree string
}

// Reproduce has an agent write a test for a finding, and runs that itself. With an error, nothing has been shown.
func (v *Verifier) Reproduce(ctx context.Context, env Env, subject Subject, reproducer agent.Agent, f artifacts.Finding) (artifacts.Reproduction, error) {
	v.ports.RLock()
	a, err := writeTest(ctx, env, subject, reproducer, f, v.Commands)
	v.ports.RUnlock()
	r := artifacts.Reproduction{Result: artifacts.Unconfirmed, Command: a.Command, Note: a.Note}
	if err != nil {
		return r, err
	}
	if r.Tests, err = testFiles(ctx, env, subject, a); err != nil {
		return r, err
	}
	if !env.Workspaces.MayOverlap() {
		v.ports.Lock()
		defer v.ports.Unlock()
	}
	err = runTest(ctx, env, subject, a, &r, v.Setup, env.Log.Folder().Builder(reproducer.Name))
	return r, err
}

func writeTest(ctx context.Context, env Env, subject Subject, reproducer agent.Agent, f artifacts.Finding, commands Commands) (a writtenTest, err error) {
	request := prompt.Reproduce{Mark: result.NewMark(), Finding: f, Proof: commands.Proof}
	for _, change := range subject.Changes {
		if change.Path == f.Path {
			request.Diff = change.Diff
		}
	}
	opening, err := fit(request.Prompt(), reproducer, 0)
	if err != nil {
		return a, err
	}
	d, err := openDraft(ctx, env, reproducer.Name, reproducer.Access, subject.toRun(commands.Setup), commands.Setup)
	if err != nil {
		return a, err
	}
	defer d.Close()
	c, err := env.Agents.Open(ctx, d.Workspace, reproducer, 1, reproducer.Name)
	if err != nil {
		return a, err
	}
	defer c.Close()

	reader := result.Reader{Mark: request.Mark, AfterRepair: true} // No success rests on this block, so prose may follow it.
	text, err := c.Begin(ctx, opening.String())
	if fault := reader.Decode(text, &a); err == nil && fault != nil {
		if text, err = c.Continue(ctx, "repair", prompt.RepairReproduction(fault, reader.Mark)); err == nil {
			a = writtenTest{}
			err = reader.Decode(text, &a)
		}
	}
	err = cmp.Or(err, d.Box.Close())
	if violation := d.Checkout.Verify(context.WithoutCancel(ctx)); violation != nil {
		env.Log.Violate(violation)
		return a, violation
	} else if err != nil {
		return a, err
	}
	for i, file := range a.Tests {
		a.Tests[i] = path.Clean(strings.TrimPrefix(file, d.Box.Dir+"/"))
	}
	a.tree, err = d.ownWork(ctx)
	return a, err
}

// testFiles reads the files that a reproducer calls its test. It must not pass a change to the code off as one.
func testFiles(ctx context.Context, env Env, subject Subject, a writtenTest) ([]artifacts.TestFile, error) {
	if len(a.Tests) == 0 || strings.TrimSpace(a.Command) == "" {
		return nil, errors.New("the reproducer wrote no test")
	}
	paths := slices.Compact(slices.Sorted(slices.Values(a.Tests)))
	written, writtenErr := env.Snapshot.TextFiles(ctx, a.tree, paths)
	before, beforeErr := env.Snapshot.Read(ctx, subject.Tree, paths)
	if err := cmp.Or(writtenErr, beforeErr); err != nil {
		return nil, err
	} else if len(written) < len(paths) {
		return nil, fmt.Errorf("not all that the reproducer calls its test is there, or git ignores some: %s", suite.List(paths))
	}
	size := 0
	for i, file := range written {
		if old, existed := before[file.Path]; existed {
			if written[i].Replaces = artifacts.Digest(old); string(old) != file.Text && !suite.IsTest(file.Path) {
				return nil, fmt.Errorf("the reproducer changed %q and calls it its test, but it is a part of the code", file.Path)
			}
		}
		if size += len(file.Text); size > maxTestBytes || !utf8.ValidString(file.Text) {
			return nil, fmt.Errorf("the reproducer's test is not text of at most %d kB", maxTestBytes>>10)
		}
	}
	return written, nil
}

// runTest decides a Reproduction by running its command in fresh sandboxes.
func runTest(ctx context.Context, env Env, subject Subject, a writtenTest, r *artifacts.Reproduction, setup string, folder artifacts.Folder) (err error) {
	tests := asInOther(a.Tests)
	onChange, changeErr := env.Snapshot.Compose(ctx, subject.Tree, a.tree, tests)
	onBase, baseErr := env.Snapshot.Compose(ctx, subject.Base, a.tree, tests)
	// What the reproducer adds or does to other tests is no fix: the test may fail only for want of a helper that it did not name.
	edited, editedErr := env.Snapshot.Differing(ctx, subject.Tree, a.tree)
	unfixed, unfixedErr := env.Snapshot.Compose(ctx, a.tree, subject.Tree, asInOther(slices.DeleteFunc(edited, suite.IsTest)))
	if err := cmp.Or(changeErr, baseErr, editedErr, unfixedErr); err != nil {
		return err
	}
	prover, limit := &Prover{Commands: Commands{Setup: setup, Proof: r.Command}}, maxTestTime
	passes := func(tree, log string) bool {
		run := prover.start(ctx, env, subject.toRun(setup), tree, folder.Path(log))
		exit, failure := run.within(limit)
		if err = cmp.Or(err, failure); exit == 0 {
			limit = max(3*run.took, time.Minute) // A test for a deadlock hangs where the fault is.
		}
		return exit == 0 && failure == nil
	}
	const changeLog = "on-change.log"
	if !a.Reproduced && passes(onChange, changeLog) {
		r.Result, r.Shown, r.Output = artifacts.Refuted, "the reproducer found no fault, and its test passes on the change", folder.Tail(changeLog)
		return err
	}
	fixed := a.tree != unfixed && passes(a.tree, "with-fix.log") && (unfixed == onChange || !passes(unfixed, "without-fix.log"))
	sound := fixed || passes(onBase, "on-base.log")
	switch failing := !passes(onChange, changeLog); {
	case !failing:
		r.Shown = "the test passes on the change"
	case !sound:
		r.Shown = "the test fails on the change, but on the base too, and no fix makes it pass"
	case fixed:
		r.Result, r.Shown = artifacts.Reproduced, "the test fails on the change, and passes with the fix"
		fix, failure := env.Snapshot.Diff(ctx, onChange, a.tree, nil)
		for _, change := range fix {
			r.Fix = fmt.Sprintf("%.*s", maxFixBytes, r.Fix+change.Diff)
		}
		err = cmp.Or(err, failure)
	default:
		r.Result, r.Shown = artifacts.Reproduced, "the test fails on the change, and passes on the base"
	}
	r.Output = folder.Tail(changeLog)
	return err
}
