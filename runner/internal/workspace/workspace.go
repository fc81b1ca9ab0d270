// Package workspace makes the places in which agents and proofs work: each a
// disposable checkout of a tree, inside a sandbox. Start with Pool.Open.
package workspace

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"seconder/internal/realpath"
	"seconder/runner/internal/egress"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/sandbox"
)

// Access says what may be done in a Workspace, beyond reading it.
type Access struct {
	Write   bool // change its files
	Execute bool // run a shell, and the programs among its files, with the network that the Pool's Proxy admits
	Tokens  bool // read the real tokens in changed source, which no model may
}

// Pool opens the Workspaces of one run. It is safe for concurrent use.
type Pool struct {
	Folder     *Folder
	Repository *repo.Repo
	Snapshot   *repo.Snapshot // holds every tree that a Workspace can be made of
	Sandbox    sandbox.Spec   // what all the sandboxes share
	Proxy      *egress.Proxy

	findRegistries sync.Once
	registriesErr  error
}

// Workspace is a checkout inside a sandbox. Close it.
type Workspace struct {
	Access   Access
	Network  egress.Policy // what its commands may reach
	Level    sandbox.Level
	Checkout *repo.Checkout
	Box      *sandbox.Box

	folder      *Folder
	uncommitted func() ([]string, error)
}

// Open checks a tree out. Workspaces that are open at once need different names. The same name
// gives the same path in every round, which OpenCode needs to go on with a conversation.
func (p *Pool) Open(ctx context.Context, name, tree string, access Access) (_ *Workspace, err error) {
	spec := p.Sandbox
	var network egress.Policy
	var group errgroup.Group
	if access.Execute {
		network = p.Proxy.Policy
		if spec.Egress, err = p.proxy(ctx); err != nil {
			return nil, err
		}
		group.Go(func() (err error) { spec.IgnoredDirs, err = p.Repository.IgnoredDirs(ctx); return err })
	}
	checkout, err := p.Snapshot.Checkout(ctx, p.Folder.Path(name), repo.CheckoutOptions{
		Tree: tree, ReadOnly: !access.Write, RealTokens: access.Tokens,
		NoLinksOut: spec.Level == sandbox.Reduced, // At that level, nothing keeps the file tools from following a link.
	})
	if listErr := group.Wait(); err != nil {
		return nil, err
	} else if listErr != nil {
		_ = checkout.Release()
		return nil, listErr
	}
	spec.Checkout, spec.Repository, spec.Scratch, spec.ReadOnly = checkout.Work, p.Repository.Top, p.Folder.Path(name+"-scratch"), !access.Write
	spec.GitReadable, spec.GitWritable, spec.Spare = checkout.GitReadable, checkout.GitWritable, checkout.Spare
	if !access.Write {
		spec.Manifests = checkout.Named(sandbox.Manifests())
		spec.BaseManifests = func() map[string][]byte {
			texts, _ := p.Snapshot.Read(ctx, p.Snapshot.Base(), spec.Manifests) // What cannot be read declares nothing.
			return texts
		}
	}
	box, err := sandbox.Start(ctx, spec)
	if err != nil {
		_ = checkout.Release()
		return nil, err
	}
	return &Workspace{Access: access, Network: network, Level: spec.Level, Checkout: checkout, Box: box, folder: p.Folder,
		uncommitted: sync.OnceValues(func() ([]string, error) { return p.Snapshot.Uncommitted(ctx) })}, nil
}

// Files is where the files of the Workspace with this name are, while it is open.
func (p *Pool) Files(name string) string { return p.Folder.Path(name + "/work") }

// Uncommitted reports whether the user may have uncommitted work at or below a path of the sandbox.
func (w *Workspace) Uncommitted(path string) bool {
	files, err := w.uncommitted()
	return err != nil || slices.ContainsFunc(files, func(file string) bool { return realpath.Within(path, w.Box.Dir+"/"+file) })
}

// Keep leaves the files in place after the run, for work that could not be put into a patch.
func (w *Workspace) Keep() { w.folder.keep.Store(true) }

// Close ends the processes, and gives the checkout back for the next run.
func (w *Workspace) Close() {
	if w.Box.Close() == nil && !w.folder.keep.Load() {
		_ = w.Checkout.Release() // If Release fails, the next run makes a new checkout.
	}
}
