package repo

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"seconder/internal/secret"
)

// masking says how a checkout of a tree keeps its secrets from a model.
type masking struct {
	substitutes map[string]scanResult // by path, for the files that are masked or hidden
	uncommitted listing               // the files that differ from HEAD
	earlier     map[string]string     // by id, what git shows for the versions of changed files in HEAD and the base
	placeholder string                // what it shows for any other version of a secret file
}

// planMasking sets the masking for a tree. It searches secret files, and
// those that differ from HEAD or the base.
func (c *Checkout) planMasking(ctx context.Context, tree string, files listing) (err error) {
	s := c.snapshot
	c.masking = masking{substitutes: map[string]scanResult{}, uncommitted: listing{}, earlier: map[string]string{}}
	if c.placeholder, err = s.storeBlob([]byte("seconder withholds the content of this secret file.\n")); err != nil {
		return err
	}
	users, err := s.list(ctx, s.Tree)
	if err != nil {
		return err
	}
	added, inHead := map[string]bool{}, listing{} // for each changed file; for each that differs from HEAD
	for _, commit := range slices.Compact([]string{s.Head, cmp.Or(s.span.Base, s.Head)}) {
		deltas, err := s.deltas(ctx, commit, tree)
		before := listing{}
		for _, d := range deltas {
			if commit == s.Head {
				c.uncommitted.put(d.Path, d.new)
				inHead[d.Path] = d.old
			}
			if added[d.Path] = added[d.Path] || d.old.mode == 0; c.mayMask(d.Path) {
				before.put(d.Path, d.old)
			}
		}
		if err := cmp.Or(err, c.maskOldSide(ctx, before)); err != nil {
			return err
		}
	}
	suspects := listing{}
	for path, e := range files {
		isNew, changed := added[path]
		kind := s.repo.secretKind(path)
		if !e.mode.storable() || kind == secret.None && !changed {
			continue
		}
		old, differs := inHead[path]
		committed := !differs || old.mode != 0 && old == users[path] // whatever a builder has made of it since
		neededToRun := secret.IsFixture(path) || c.options.RealTokens && kind != secret.Env && !isNew
		switch {
		case kind != secret.None && !c.options.ReadOnly && (isNew && s.isBuilderFile(e) || committed && neededToRun):
		case kind == secret.Env || isNew && s.withholds(Change{Path: path, new: e}):
			c.substitutes[path] = scanResult{hidden: true}
		case c.mayMask(path):
			suspects[path] = e
		}
	}
	found, err := s.scan(ctx, suspects)
	maps.Copy(c.substitutes, found[0])
	return err
}

// mayMask reports whether a file is masked if it holds secrets.
func (c *Checkout) mayMask(path string) bool {
	kind := c.snapshot.repo.secretKind(path)
	return kind != secret.Env && (kind != secret.None || !c.options.RealTokens)
}

// maskOldSide masks the old side of a change as its new side is, or git would show each secret as changed.
func (c *Checkout) maskOldSide(ctx context.Context, files listing) error {
	found, err := c.snapshot.scan(ctx, files)
	for path, e := range files {
		if result, holdsSecrets := found[0][path]; holdsSecrets {
			c.earlier[e.id] = c.shownAs(result)
		} else if c.snapshot.repo.secretKind(path) != secret.None {
			c.earlier[e.id] = e.id
		}
	}
	return err
}

func (c *masking) shownAs(result scanResult) string {
	if result.hidden {
		return c.placeholder
	}
	return result.id
}

// replacements returns, by id, what git shows in place of committed blobs, and
// lists the blobs that it needs beside the history.
func (c *Checkout) replacements(withheld []string) (shown map[string]string, needed []string) {
	shown = map[string]string{}
	for _, id := range withheld {
		shown[id] = c.placeholder
	}
	for id, substitute := range c.earlier {
		if substitute != id || shown[id] != "" { // Any other is in the history, or not in a partial clone.
			shown[id] = substitute
		}
	}
	for path, substitute := range c.substitutes {
		if _, uncommitted := c.uncommitted[path]; uncommitted {
			needed = append(needed, c.shownAs(substitute))
		} else if id := c.files[path].id; id != c.snapshot.repo.format.blobID(nil) {
			shown[id] = c.shownAs(substitute)
		}
	}
	for path, p := range c.files {
		// Content that the checkout shows anyway is no secret, even if an env file has it too.
		if _, substituted := c.substitutes[path]; !substituted && p.mode.storable() && (shown[p.id] != "" || c.uncommitted[path].mode != 0) {
			shown[p.id] = p.id
		}
	}
	needed = slices.AppendSeq(needed, maps.Values(shown))
	maps.DeleteFunc(shown, func(id, substitute string) bool { return id == substitute })
	return shown, needed
}
