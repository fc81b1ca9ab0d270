package steps

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"seconder/artifacts"
	"seconder/internal/realpath"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/result"
	"seconder/runner/internal/suite"
	"seconder/runner/internal/workspace"
)

// Task is what a builder is given beside the Subject's plan.
type Task struct {
	prompt.Build
	Setup string
	Given []string // tests in the Subject's tree that the builder cannot alter
}

// BuildPrompt is the first prompt of a builder's conversation. Notes are those of one that grew too long.
func BuildPrompt(subject Subject, builder agent.Agent, task Task, mark result.Mark, notes string) (prompt.Prompt, error) {
	task.Mark, task.Plan, task.Notes = mark, subject.Plan.Text(), notes
	return fit(task.Prompt(), builder, 0)
}

// Build has a builder work on the Subject's tree. It returns all the work since the Subject's base as
// one patch, also with an error if the builder's turn failed. A failure that changed no file gives no Candidate.
func Build(ctx context.Context, env Env, subject Subject, builder agent.Agent, task Task) (*artifacts.Candidate, error) {
	d, err := openDraft(ctx, env, builder.Name, builder.Access, subject, task.Setup)
	if err != nil {
		return nil, err
	}
	defer d.Close()

	env.Log.Phase("building with " + builder.Model().Name)
	var showing sync.WaitGroup
	ended := make(chan struct{})
	showing.Go(func() { d.showOnRequest(ctx, ended) })
	told, turnErr := instruct(ctx, env, d.Workspace, subject, builder, task)
	close(ended)
	showing.Wait()

	lasting := context.WithoutCancel(ctx)
	turnErr = cmp.Or(turnErr, d.Box.Close()) // Nothing may still be writing while the checkout is read.
	if err := d.Checkout.Verify(lasting); err != nil {
		env.Log.Violate(fmt.Errorf("%w; the builder's work is kept: seconder show %s --patch", err, env.Log.Run.ID()))
	}
	own, err := d.ownWork(lasting)
	if err == nil {
		own, err = env.Snapshot.Compose(lasting, own, subject.Tree, asInOther(task.Given))
	}
	if err == nil && turnErr != nil && own == subject.Tree {
		return nil, turnErr
	}
	var candidate *artifacts.Candidate
	if err == nil {
		candidate, err = d.deliver(ctx, own)
	}
	if candidate == nil {
		d.Keep()
		return nil, fmt.Errorf("collect the patch: %w; the builder's files are in %s", err, d.Checkout.Work)
	}
	candidate.Model, candidate.Claim, candidate.Report = builder.Model().Name, told.Claim, told.Report
	candidate.Limitations = slices.Concat(told.Limitations, candidate.Limitations, d.leftOut())
	return candidate, cmp.Or(turnErr, err)
}

// Redeliver makes a patch of the Subject's tree as Build would, with no builder.
func Redeliver(ctx context.Context, env Env, subject Subject, setup string) (*artifacts.Candidate, error) {
	d, err := openDraft(ctx, env, string(artifacts.Builder), noModel, subject, setup)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	return d.deliver(ctx, subject.Tree)
}

// A draft is a builder's Workspace, on its way to a patch.
type draft struct {
	prepared
	folder  artifacts.Folder // for its patch and logs
	start   string           // the tree of its files when the builder began
	written times            // and their times, if a set-up has made some that git ignores
}

func openDraft(ctx context.Context, env Env, name string, access workspace.Access, subject Subject, setup string) (d draft, err error) {
	d = draft{folder: env.Log.Folder().Builder(name), start: subject.Tree}
	if err := os.MkdirAll(string(d.folder), 0o700); err != nil {
		return d, err
	}
	log := os.DevNull
	if setup != "" {
		log = d.folder.Path(artifacts.SetupFile)
		env.Log.Phase("setting up: " + setup)
	}
	if d.prepared, err = prepare(ctx, env, name, access, subject, setup, log); err != nil || setup == "" {
		return d, err
	}
	// A builder is to see the manifests that match the dependencies.
	if subject.Tree == subject.Base {
		err = d.Checkout.Switch(ctx, subject.Tree, d.generated)
	}
	if err == nil {
		d.start, err = d.Checkout.Collect(ctx)
	}
	if d.written = modified(d.Checkout.Work); err != nil {
		d.Close()
	}
	return d, err
}

// ownWork returns the Subject's tree with the builder's changes, and none of the set-up's but those that it edited further.
func (d draft) ownWork(ctx context.Context) (string, error) {
	tree, err := d.Checkout.Collect(ctx)
	if err != nil {
		return "", err
	}
	return d.env.Snapshot.Rebase(ctx, d.start, tree, d.subject.Tree)
}

// deliver stores the builder's work as a patch, with the set-up's changes to tracked files. If only adding those fails, it returns both the patch and the error.
func (d draft) deliver(ctx context.Context, own string) (*artifacts.Candidate, error) {
	c := &artifacts.Candidate{Tree: own}
	var setupErr error
	if d.setup != "" && own != d.subject.Base { // What the set-up changes is no work if the builder has done none.
		var tree string
		var files []string
		if tree, files, setupErr = d.withSetup(ctx, own); setupErr == nil && len(files) > 0 {
			c.Tree, c.Limitations = tree, []string{"In the patch, but the work of --setup: " + suite.List(files)}
		}
	}
	patch := d.folder.Path(artifacts.PatchFile)
	ctx = context.WithoutCancel(ctx)
	var err error
	if c.Files, err = d.env.Snapshot.SavePatch(ctx, c.Tree, patch); err == nil && len(c.Files) > 0 {
		c.Patch, _ = filepath.Rel(string(d.env.Log.Run), patch) // It lies in that folder.
		c.Changes, err = d.env.Snapshot.Stat(ctx, c.Tree)
	}
	if err != nil {
		return nil, err
	}
	return c, setupErr
}

// withSetup returns a tree with what the set-up does to its files, and names those.
func (d draft) withSetup(ctx context.Context, own string) (tree string, files []string, err error) {
	snapshot := d.env.Snapshot
	if tree, err = snapshot.Rebase(ctx, d.subject.Base, own, d.manifests); err != nil {
		return "", nil, err
	}
	if d.generates {
		d.env.Log.Phase("setting up: " + d.setup)
		again, err := prepare(ctx, d.env, uniqueName("setup"), noModel, Subject{Base: d.subject.Base, Tree: tree}, d.setup, d.log.Name())
		if err != nil {
			return "", nil, err
		}
		again.Close()
		// Where the builder's edit of a file collides with the set-up's, the builder's stands.
		if again.exit == 0 {
			if tree, err = snapshot.Rebase(ctx, d.subject.Tree, tree, again.generated); err != nil {
				return "", nil, err
			}
		}
	}
	files, err = snapshot.Differing(ctx, own, tree)
	return tree, files, err
}

// leftOut names what the builder wrote that is not in the patch.
func (d draft) leftOut() (limitations []string) {
	for _, omitted := range d.Checkout.Omitted {
		limitations = append(limitations, "Not in the patch: "+omitted.String())
	}
	ignored := slices.Clone(d.Checkout.Ignored)
	if d.written != nil {
		written := modified(d.Checkout.Work).since(d.written)
		ignored = slices.DeleteFunc(ignored, func(name string) bool {
			i, _ := slices.BinarySearch(written, name) // A folder's name ends in a slash, so its files follow it.
			return i == len(written) || !realpath.Within(name, written[i])
		})
	}
	if len(ignored) > 0 {
		limitations = append(limitations, "Not in the patch, since git ignores it: "+suite.List(ignored))
	}
	return limitations
}

// showOnRequest writes the work so far as a patch whenever show --patch asks for it, until the builder has ended.
func (d draft) showOnRequest(ctx context.Context, ended <-chan struct{}) {
	request := d.folder.Path(artifacts.DraftWantedFile)
	for tick := time.Tick(100 * time.Millisecond); ; {
		select {
		case <-ended:
			return
		case <-tick:
		}
		if _, err := os.Stat(request); err != nil {
			continue
		}
		// A file may go while it is read. The request then stands, and the next tick tries again.
		if tree, err := d.ownWork(ctx); err == nil {
			if _, err = d.env.Snapshot.SavePatch(ctx, tree, d.folder.Path(artifacts.DraftFile)); err == nil {
				_ = os.Remove(request)
			}
		}
	}
}
