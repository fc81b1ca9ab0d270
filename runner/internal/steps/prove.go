package steps

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"seconder/artifacts"
	"seconder/runner/internal/suite"
)

// Commands are the user's own, which the runner runs. Either may be "".
type Commands struct{ Setup, Proof string }

// Prove runs the user's command in a new Workspace, which holds the Subject's tree and nothing else that a builder left.
func Prove(ctx context.Context, env Env, subject Subject, commands Commands) (*artifacts.Proof, error) {
	proof, _, err := (&Prover{Commands: commands}).prove(ctx, env, subject.toRun(commands.Setup), env.Log.Folder())
	return proof, err
}

// timedOut is the status of a run that reached its limit, as timeout(1) has it.
const timedOut = 124

// Prover makes the three runs that show what a patch's proof is worth. It runs no tree twice.
type Prover struct {
	Commands
	AllowTestChanges bool
	Given            []string // tests that came with the task, and so count as old ones

	turn sync.Mutex // held for a whole patch, where runs must not overlap
	mu   sync.Mutex
	runs map[string]*proofRun // by tree
}

// proofRun is the proof on one tree. Ready is closed after the set-up, and done once the results are set.
type proofRun struct {
	ready, done chan struct{}
	stop        context.CancelCauseFunc
	log         string
	exit        int
	took        time.Duration
	err         error
}

var errTooSlow = errors.New("it reached its time limit")

// Anticipate runs the proof on the user's files while a builder works. That is the run without the change, unless the patch brings tests.
func (p *Prover) Anticipate(ctx context.Context, env Env, subject Subject) {
	if subject.Tree == subject.Base && p.Proof != "" && env.Workspaces.MayOverlap() {
		p.start(ctx, env, subject, subject.Base, env.Log.Folder().Path("proof-before.log"))
	}
}

// Compare proves the Subject's tree, and then without the change and with the old tests. The logs go into folder.
func (p *Prover) Compare(ctx context.Context, env Env, subject Subject, folder artifacts.Folder) (*artifacts.Proof, error) {
	before, err := env.Snapshot.Compose(ctx, subject.Base, subject.Tree, asInOther(p.Given))
	if err != nil {
		return nil, err
	}
	// A model wrote the given tests too, so they may not bend or replace the user's.
	var demands []testTrees
	for _, base := range slices.Compact([]string{before, subject.Base}) {
		trees, err := splitTests(ctx, env, Subject{Base: base, Tree: subject.Tree}, p.Proof)
		if err != nil {
			return nil, err
		}
		demands = append(demands, trees)
	}
	trees := demands[0]
	if env.Workspaces.MayOverlap() {
		p.start(ctx, env, subject, trees.withoutChange, folder.Path(artifacts.WithoutChangeFile))
	} else {
		p.turn.Lock()
		defer p.turn.Unlock()
	}
	proof, took, err := p.prove(ctx, env, subject, folder)
	if err != nil {
		return nil, err
	}
	proof.Tests, proof.Unclear, proof.AllowTestChanges = trees.Notes, trees.Unclear, p.AllowTestChanges

	defer env.Deadline.Pause()()
	extra := func(tree, log string) *int {
		exit, failure := p.start(ctx, env, subject, tree, folder.Path(log)).within(max(3*took, time.Minute))
		err = cmp.Or(err, failure)
		return &exit
	}
	for _, old := range demands {
		if proof.Failed() || proof.TestsChanged() || old.oldTests == subject.Tree {
			continue
		}
		env.Log.Phase("proving with the old tests")
		proof.WithOldTests, proof.Tests = extra(old.oldTests, artifacts.OldTestsFile), old.Notes
		// An added test may collide with an old one that was moved into it, or need a helper that was put back.
		if proof.TestsChanged() && old.onlyOldTests != old.oldTests && *extra(old.onlyOldTests, artifacts.OnlyOldTestsFile) == 0 {
			proof.WithOldTests = new(0)
		}
	}
	env.Log.Phase("proving without the change")
	proof.WithoutChange = extra(trees.withoutChange, artifacts.WithoutChangeFile)
	// If the tests alone make it pass, an added one may be acting on the others in a way that no convention names.
	if !proof.Failed() && !proof.TestsChanged() && *proof.WithoutChange == 0 && !trees.NeedsAdded && trees.onlyOldTests != trees.oldTests {
		if exit := extra(trees.onlyOldTests, artifacts.OnlyOldTestsFile); *exit != 0 {
			proof.WithOldTests = exit
		}
	}
	if err != nil {
		return nil, err
	}
	return proof, nil
}

// prove makes the run on the Subject's tree, with no limit of its own.
func (p *Prover) prove(ctx context.Context, env Env, subject Subject, folder artifacts.Folder) (_ *artifacts.Proof, took time.Duration, err error) {
	env.Log.Phase("proving: " + p.Proof)
	run := p.start(ctx, env, subject, subject.Tree, folder.Path(artifacts.ProofFile))
	if <-run.done; run.err != nil {
		return nil, 0, run.err
	}
	return &artifacts.Proof{Command: env.Log.Masker.Text(p.Proof), Exit: run.exit}, run.took, nil
}

// start begins the run on a tree, unless there is one. Either way, its output is in log.
func (p *Prover) start(ctx context.Context, env Env, subject Subject, tree, log string) *proofRun {
	p.mu.Lock()
	defer p.mu.Unlock()
	if run := p.runs[tree]; run != nil {
		_ = os.Link(run.log, log) // No result rests on a log.
		return run
	}
	run := &proofRun{ready: make(chan struct{}), done: make(chan struct{}), log: log}
	if p.runs == nil {
		p.runs = map[string]*proofRun{}
	}
	p.runs[tree], subject.Tree = run, tree
	ctx, run.stop = context.WithCancelCause(ctx)
	_ = os.WriteFile(log, nil, 0o600) // It can be linked from now on.
	go func() {
		defer close(run.done)
		if run.err = run.do(ctx, env, subject, p.Commands); errors.Is(run.err, errTooSlow) {
			run.exit, run.err = timedOut, nil
		}
	}()
	return run
}

func (r *proofRun) do(ctx context.Context, env Env, subject Subject, commands Commands) error {
	w, err := prepare(ctx, env, uniqueName("proof"), noModel, subject, commands.Setup, r.log)
	if err != nil {
		return err
	}
	defer w.Close()
	began := time.Now()
	close(r.ready)
	if r.exit = w.exit; r.exit == 0 {
		r.exit, err = w.Box.Run(ctx, w.call(commands.Proof))
	}
	if r.took = time.Since(began); err != nil {
		return fmt.Errorf("the proof did not end: %w\nIts output so far:\n%s", cmp.Or(context.Cause(ctx), err), w.lastLines())
	}
	return nil
}

// within gives a run a limited time from now, or from the end of its set-up, which may take as long as a run may by default.
func (r *proofRun) within(limit time.Duration) (int, error) {
	select {
	case <-r.ready:
	case <-r.done:
	case <-time.After(limit + 15*time.Minute):
	}
	defer time.AfterFunc(limit, func() { r.stop(errTooSlow) }).Stop()
	<-r.done
	return r.exit, r.err
}

// EndRound ends the runs that nobody has asked for. It may not be called beside Compare.
func (p *Prover) EndRound() {
	for tree, run := range p.runs {
		run.stop(nil)
		if <-run.done; run.err != nil {
			delete(p.runs, tree)
		}
	}
}

// asInOther makes the edits that take these files from the other tree.
func asInOther(paths []string) suite.Edits {
	edits := suite.Edits{}
	for _, path := range paths {
		edits[path] = nil
	}
	return edits
}

// testTrees are the trees of a proof's extra runs.
type testTrees struct {
	suite.Tests
	oldTests, onlyOldTests, withoutChange string
}

func splitTests(ctx context.Context, env Env, subject Subject, command string) (trees testTrees, err error) {
	compose := func(tree, other string, edits suite.Edits) string {
		tree, failure := env.Snapshot.Compose(ctx, tree, other, edits)
		err = cmp.Or(err, failure)
		return tree
	}
	trees.Tests = suite.Split(readTree(ctx, env, subject.Base, &err), readTree(ctx, env, subject.Tree, &err), command)
	trees.oldTests, trees.onlyOldTests = compose(subject.Tree, subject.Base, trees.Old), compose(subject.Tree, subject.Base, trees.OnlyOld)
	trees.withoutChange = compose(subject.Base, subject.Tree, trees.New)
	return trees, err
}

// readTree presents a tree to the package suite. The first failure to read it, now or later, goes into err.
func readTree(ctx context.Context, env Env, tree string, err *error) suite.Tree {
	versions, failure := env.Snapshot.Versions(ctx, tree)
	*err = cmp.Or(*err, failure)
	return suite.Tree{Files: versions, Read: func(files []string) map[string][]byte {
		contents, failure := env.Snapshot.Unmasked(ctx, tree, files)
		*err = cmp.Or(*err, failure)
		return contents
	}}
}
