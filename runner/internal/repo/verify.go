package repo

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"

	"seconder/internal/realpath"
)

// MovedError says that HEAD or a ref of a checkout is not as it was made.
type MovedError struct {
	Refs []string // made, moved or deleted; ".git" if the checkout was given another repository
}

func (e *MovedError) Error() string {
	return "the agent moved " + strings.Join(e.Refs, ", ") + " in its checkout"
}

// Verify returns a *MovedError unless HEAD and all refs are as they were made.
func (c *Checkout) Verify(ctx context.Context) error {
	root, err := os.OpenRoot(c.Work)
	if err != nil {
		return fmt.Errorf("open the checkout: %w", err)
	}
	defer root.Close()
	moved := map[string]bool{}
	if file, _ := readVersion(root, ".git"); !file.Mode.regular() || !bytes.Equal(file.Data, c.gitFile()) {
		moved[".git"] = true
	}
	// Go-git would wait for ever on a pipe, and does not follow commondir as git does.
	err = walk(ctx, c.path("git"), func(path string, found stamp) bool {
		isRef := path == "HEAD" || path == "packed-refs" || realpath.Within("refs", path)
		if path == "commondir" || isRef && !found.mode.regular() && found.mode&modeType != modeDir {
			moved[path] = true
		}
		return isRef
	})
	if err == nil && len(moved) == 0 {
		moved, err = c.movedRefs()
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return &MovedError{Refs: []string{fmt.Sprintf("refs that can no longer be read (%v)", err)}}
	case len(moved) > 0:
		return &MovedError{Refs: slices.Sorted(maps.Keys(moved))}
	}
	return nil
}

// movedRefs reads the refs with go-git. Of a SHA-256 id it keeps 160 bits, which tell ids apart as well.
func (c *Checkout) movedRefs() (map[string]bool, error) {
	refs, err := dotgit.New(osfs.New(c.path("git"))).Refs()
	moved := map[string]bool{}
	for name := range c.refs {
		moved[name] = true
	}
	for _, ref := range refs {
		name := ref.Name().String()
		made, known := c.refs[name]
		if moved[name] = true; known && *ref == *plumbing.NewReferenceFromStrings(name, made) {
			delete(moved, name)
		}
	}
	return moved, err
}
