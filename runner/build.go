package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/internal/workspace"
	"seconder/runner/prompt"
	"seconder/runner/repo"
)

// conventionFiles are where a repository tells agents how to work, the preferred one first.
var conventionFiles = []string{"AGENTS.md", "CLAUDE.md"}

// readTask lays a reply's earlier patch over the new snapshot, and checks that the prompts fit.
func (r *Run) readTask(ctx context.Context) error {
	if r.record.Patch != "" {
		// An applied patch is merged too, since the user may have stashed it. If it collides, they have built on it.
		merged, err := r.snapshot.Merge(ctx, r.record.Patch)
		if err == nil {
			r.tree = merged
		} else if _, conflict := errors.AsType[*repo.ConflictError](err); !conflict || !r.record.Applied {
			return fmt.Errorf("merge the builder's patch into your files: %w; settle it with seconder apply %s --conflicts", err, r.record.ID)
		}
	}
	files, err := r.snapshot.Read(ctx, r.snapshot.Tree, conventionFiles)
	if err != nil {
		return err
	}
	for _, name := range conventionFiles {
		// A link reads as the name of its target.
		if _, isLink := files[string(files[name])]; !isLink && r.conventions == "" {
			r.conventions = fmt.Sprintf("%.*s", r.models[0].PromptBytes/8, files[name])
		}
	}
	if r.settings.Inspect {
		if _, err := r.promptRoom(); err != nil {
			return err
		}
	}
	return checkFit(r.models[0], len(prompt.System(artifacts.Builder))+len(r.buildPrompt().String()))
}

func (r *Run) buildPrompt() prompt.Build {
	build := prompt.Build{
		Plan: r.job.Plan.Text(), Focus: r.settings.Focus, Conventions: r.conventions, Proof: r.settings.Proof,
		Resumed: r.record.Round > 1, Message: r.job.Message, Findings: unresolved(r.record.Findings),
	}
	if n := len(r.record.Rounds); n > 0 {
		if last := r.record.Rounds[n-1]; last.Proof != nil && last.Proof.Exit != 0 {
			build.ProofLog = fmt.Sprintf("%s\n(exit status %d)", logTail(r.folder.Round(last.Round).Path(artifacts.ProofFile)), last.Proof.Exit)
		}
	}
	return build
}

// build has the builder work, and keeps what it made however its turn ended.
func (r *Run) build(ctx context.Context) error {
	w, err := r.setUp(ctx)
	if err != nil {
		return err
	}
	defer w.Close()
	before := r.tree
	if r.settings.Setup != "" {
		if before, err = w.Checkout.Collect(ctx); err != nil {
			return err
		}
	}

	r.record.Checkout = w.Checkout.Work // For the user to look into, should the runner be killed.
	if err := r.journal.save(r.record); err != nil {
		return err
	}
	r.journal.phase("building with " + r.models[0].Name)
	turnErr := r.instruct(ctx, w)

	// Nothing may still be writing while the checkout is read.
	closeErr := w.Box.Close()
	ctx = context.WithoutCancel(ctx)
	if err := w.Checkout.Verify(ctx); err != nil {
		r.journal.violate(fmt.Errorf("%w; the builder's work is kept: seconder show %s --patch", err, r.record.ID))
	}
	if err := r.keepWork(ctx, w, before); err != nil {
		w.Keep()
		return fmt.Errorf("collect the patch: %w; the builder's files are in %s", err, w.Checkout.Work)
	}
	return cmp.Or(turnErr, closeErr)
}

func (r *Run) instruct(ctx context.Context, w *workspace.Workspace) error {
	c, err := r.openConversation(ctx, w, artifacts.Builder, "builder-1", "builder", r.models[0])
	if err != nil {
		return err
	}
	defer c.close()
	r.record.Summary, err = c.begin(ctx, r.buildPrompt().String())
	return err
}

// keepWork stores the builder's work of all rounds as one patch on the snapshot. Its turn began with the tree before.
func (r *Run) keepWork(ctx context.Context, w *workspace.Workspace, before string) error {
	built, err := w.Checkout.Collect(ctx)
	if err != nil {
		return err
	}
	// What --setup made is not the builder's work, unless the builder went on to edit it.
	if built, err = r.snapshot.Rebase(ctx, before, built, r.tree); err != nil {
		return err
	}
	patch := r.roundFolder().Path(artifacts.PatchFile)
	files, err := r.snapshot.SavePatch(ctx, built, patch)
	if err != nil {
		return err
	}
	if len(files) == 0 {
		patch = ""
	}
	record := r.record
	for _, omitted := range w.Checkout.Omitted {
		record.Limitations = append(record.Limitations, "Not in the patch: "+omitted.String())
	}
	if ignored := w.Checkout.Ignored; len(ignored) > 0 && r.settings.Setup == "" {
		record.Limitations = append(record.Limitations, fmt.Sprintf("Not in the patch, since git ignores it: %.200s", strings.Join(ignored, ", ")))
	}
	r.tree, record.BuiltTree, record.Patch, record.Files = built, built, patch, files
	record.Applied, record.Checkout = false, ""
	return r.journal.save(record)
}

// inspectBuild has the patch judged. Built on a clean repository, the patch is the whole change that check asks about.
func (r *Run) inspectBuild(ctx context.Context) (err error) {
	if r.changes, err = r.snapshot.Diff(ctx, r.snapshot.Tree, r.tree, nil); err != nil {
		return err
	}
	if dirt, err := r.snapshot.Diff(ctx, r.base, r.snapshot.Tree, nil); err == nil && len(dirt) == 0 {
		r.record.Base = r.base
	}
	return r.judge(ctx)
}

// setback says why the builder gets another round.
func (r *Run) setback() string {
	why := "the inspector wants " + report.Count(len(unresolved(r.record.Findings)), "finding") + " dealt with"
	if r.proofFailed() {
		why = "the proof failed"
	}
	return fmt.Sprintf("round %d: %s", r.record.Round+1, why)
}

// builderCanFix reports whether the round ended in a fault that another could mend.
func (r *Run) builderCanFix() bool {
	return r.job.Role == artifacts.Builder && r.record.Status == artifacts.Finished &&
		(r.proofFailed() || r.record.Word == artifacts.Revise)
}
