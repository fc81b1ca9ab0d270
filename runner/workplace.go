package runner

import (
	"context"

	"seconder/artifacts"
	"seconder/runner/repo"
	"seconder/runner/sandbox"
)

// workplace is a Checkout inside a sandbox, made for one role.
type workplace struct {
	role     artifacts.Role
	work     *workFolder
	checkout *repo.Checkout
	box      *sandbox.Box
}

// openWorkplace gives a judge the tree to be judged. A builder's starts from the
// user's own files, so that --setup, which has the network, runs nothing a model wrote.
func (r *Run) openWorkplace(ctx context.Context, role artifacts.Role) (*workplace, error) {
	options := repo.CheckoutOptions{Tree: r.tree, ReadOnly: true}
	var ignored []string
	if role == artifacts.Builder {
		options = repo.CheckoutOptions{NoLinksOut: r.level == sandbox.Reduced} // There, file tools follow links.
		var err error
		if ignored, err = r.repository.IgnoredDirs(ctx); err != nil {
			return nil, err
		}
	}
	checkout, err := r.snapshot.Checkout(ctx, r.work.path(string(role)), options)
	if err != nil {
		return nil, err
	}
	box, err := sandbox.Start(ctx, sandbox.Spec{
		Level: r.level, Checkout: checkout.Work, Repository: r.repository.Top, Scratch: r.work.path("scratch"),
		ReadOnly: options.ReadOnly, IgnoredDirs: ignored,
		GitReadable: checkout.GitReadable, GitWritable: checkout.GitWritable, GitHidden: checkout.GitHidden,
		AgentNeeds: []string{r.program.Path, r.work.dir, string(r.folder)},
		Readable:   r.settings.Readable, Variables: r.settings.Variables, Exempt: r.settings.EnvExempt, Env: r.runner.Env,
	})
	if err != nil {
		_ = checkout.Release()
		return nil, err
	}
	return &workplace{role: role, work: r.work, checkout: checkout, box: box}, nil
}

// close ends the processes, and gives the checkout back for the next run.
func (w *workplace) close() {
	if w.box.Close() == nil && !w.work.keep {
		_ = w.checkout.Release() // Then it is only not kept.
	}
}
