package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
)

// Target names a change, as the flags of inspect and check do. The zero Target
// is all that differs between HEAD and the user's files.
type Target struct {
	Staged bool   `json:"staged,omitempty"` // the index, in place of the files
	Commit string `json:"commit,omitempty"` // one commit, against its first parent
	Base   string `json:"base,omitempty"`   // compare with the merge base of this and the head
	Head   string `json:"head,omitempty"`   // a commit, in place of HEAD and the files
}

// Validate refuses flags that do not go together.
func (t Target) Validate() error {
	switch {
	case t.Commit != "" && t != Target{Commit: t.Commit}:
		return errors.New("--commit goes with none of --staged, --base and --head; for several commits, use --base REF --head REV")
	case t.Head != "" && t.Staged:
		return errors.New("--staged and --head name different changes; leave one out")
	case t.Head != "" && t.Base == "":
		return errors.New("--head needs --base REF, to say where the change begins; for one commit, use --commit")
	}
	return nil
}

// Flags returns the Target as it is written on a command line, each flag after a space.
func (t Target) Flags() (flags string) {
	if t.Staged {
		flags = " --staged"
	}
	for _, flag := range [][2]string{{"commit", t.Commit}, {"base", t.Base}, {"head", t.Head}} {
		if flag[1] != "" {
			flags += fmt.Sprintf(" --%s %s", flag[0], flag[1])
		}
	}
	return flags
}

// Span is a Target with its names resolved.
type Span struct {
	Base string // a commit, or the empty tree if the change has none before it; "" if the files alone are wanted
	Head string // the commit that the change ends with or is made on; "" before the first

	source           source
	headRef, baseRef string // full names, if they were named as branches or tags
}

// source says where a snapshot's files come from.
type source int

const (
	fromFiles source = iota
	fromIndex
	fromCommit
)

// Branch returns the name of the head's branch, or "" if it was not named by one.
func (s Span) Branch() string {
	for _, prefix := range []string{"refs/heads/", "refs/remotes/"} {
		if name, ok := strings.CutPrefix(s.headRef, prefix); ok {
			return name
		}
	}
	return ""
}

// FromRoot reports whether no commit comes before the change, so that Base is the empty tree.
func (s Span) FromRoot() bool {
	return s.Base == objectFormat("sha1").emptyTree() || s.Base == objectFormat("sha256").emptyTree()
}

// Resolve finds the commits of a change.
func (r *Repo) Resolve(ctx context.Context, t Target) (span Span, err error) {
	head := cmp.Or(t.Commit, t.Head, "HEAD")
	var group errgroup.Group
	group.Go(func() (err error) { span.Head, err = r.commit(ctx, head); return err })
	if t.Base != "" {
		group.Go(func() error { span.baseRef = r.fullName(ctx, t.Base); return nil })
	}
	span.headRef = r.fullName(ctx, head)
	if err = group.Wait(); t.Staged {
		span.source = fromIndex
	} else if t.Commit != "" || t.Head != "" {
		span.source = fromCommit
	}
	switch {
	case span.source == fromCommit && span.Head == "":
		err = cmp.Or(ctx.Err(), unknown("commit", head))
	case err != nil:
	case t.Commit != "":
		span.Base, err = r.parent(ctx, span.Head)
	case t.Base != "":
		span.Base, err = r.mergeBase(ctx, t.Base, head, span.Head)
	default:
		span.Base = cmp.Or(span.Head, r.format.emptyTree())
	}
	return span, err
}

func unknown(what, name string) error {
	if from, to, isRange := strings.Cut(name, ".."); isRange {
		return fmt.Errorf("%q is a range; use --base %s --head %s", name, cmp.Or(from, "HEAD"), cmp.Or(strings.TrimPrefix(to, "."), "HEAD"))
	}
	return fmt.Errorf("unknown %s %q; name a branch, a tag or a commit (git branch --all lists branches)", what, name)
}

// commit resolves a name to a commit, or to "" if there is none.
func (r *Repo) commit(ctx context.Context, name string) (string, error) {
	id, err := r.git.line(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", name+"^{commit}")
	if exitCode(err) == 1 || strings.HasPrefix(id, "^") { // Git also verifies ^main, which is no commit.
		return "", nil
	}
	return id, err
}

// fullName returns the ref that a name stands for, such as refs/heads/main for HEAD, or "".
func (r *Repo) fullName(ctx context.Context, name string) string {
	args := []string{"rev-parse", "--quiet", "--verify", "--symbolic-full-name", "--end-of-options", name}
	if name == "HEAD" {
		args = []string{"symbolic-ref", "--quiet", name} // It also knows a branch with no commit yet.
	}
	ref, err := r.git.line(ctx, args...)
	if err != nil || !strings.HasPrefix(ref, "refs/") {
		return ""
	}
	return ref
}

// parent returns the first parent of a commit, or the empty tree. It reads the
// commit itself, since git passes off the oldest commit of a shallow clone as a root.
func (r *Repo) parent(ctx context.Context, commit string) (string, error) {
	text, err := r.git.line(ctx, "cat-file", "commit", commit)
	_, rest, _ := strings.Cut(text, "\n") // The tree comes first.
	rest, hasParent := strings.CutPrefix(rest, "parent ")
	if err != nil || !hasParent {
		return r.format.emptyTree(), err
	}
	name, _, _ := strings.Cut(rest, "\n")
	parent, err := r.commit(ctx, name)
	if err == nil && parent == "" {
		err = fmt.Errorf("this clone lacks the parent of commit %.12s; run git fetch --deepen=1", commit)
	}
	return parent, err
}

func (r *Repo) mergeBase(ctx context.Context, ref, headName, head string) (string, error) {
	if ref == r.format.emptyTree() {
		return ref, nil
	}
	other, err := r.commit(ctx, ref)
	switch {
	case err != nil || other == "":
		return "", cmp.Or(ctx.Err(), unknown("base", ref))
	case head == "":
		return "", fmt.Errorf("this branch has no commit yet, so it shares none with %q; leave out --base", ref)
	}
	base, err := r.git.line(ctx, "merge-base", head, other)
	if exitCode(err) == 1 {
		return "", fmt.Errorf("%s and %q share no commit; in a shallow clone, run git fetch --unshallow", headName, ref)
	}
	return base, err
}

// HooksDir returns the folder from which git runs the repository's hooks.
func (r *Repo) HooksDir(ctx context.Context) (string, error) {
	return r.git.line(ctx, "rev-parse", "--path-format=absolute", "--git-path", "hooks")
}

// Push is one ref of a push, as git describes it to the pre-push hook. An id of zeros stands for none.
type Push struct{ Remote, LocalRef, LocalID, RemoteID string }

// Pushed returns the change that a push adds to what the remote has, as far as this clone knows, or nil if it adds no commit.
func (r *Repo) Pushed(ctx context.Context, p Push) (*Target, error) {
	if strings.Trim(p.LocalID, "0") == "" {
		return nil, nil
	}
	head, err := r.commit(ctx, p.LocalID)
	if err != nil || head == "" {
		return nil, cmp.Or(err, fmt.Errorf("%s is not a commit, so it cannot be inspected", p.LocalRef))
	}
	// A forced push may replace a commit that was never fetched.
	out, err := r.git.line(ctx, "rev-list", "--boundary", "--ignore-missing", head, "--not", "--remotes="+p.Remote, "--end-of-options", p.RemoteID, "--")
	if err != nil || out == "" {
		return nil, err
	}
	target := &Target{Base: r.format.emptyTree(), Head: head}
	if named, _ := r.commit(ctx, p.LocalRef); named == head {
		target.Head = p.LocalRef // A reply follows a branch that is named.
	}
	if known := strings.Split(out, "\n-")[1:]; len(known) > 0 {
		target.Base, err = r.git.line(ctx, append([]string{"merge-base", head}, strings.Fields(strings.Join(known, " "))...)...)
	}
	return target, err
}
