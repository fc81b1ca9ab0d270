package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"seconder/internal/realpath"
)

// readRefs keeps those of the user's refs that point into the history.
func (c *Checkout) readRefs(ctx context.Context) (err error) {
	s := c.snapshot
	if c.refs, err = s.refs.get(s.span, func() (map[string]string, error) { return s.userRefs(ctx) }); err != nil {
		return err
	}
	c.refs = maps.Clone(c.refs)
	var others []entry // annotated tags, and commits that HEAD does not reach
	for name, id := range c.refs {
		if strings.HasPrefix(name, "refs/tags/") && !c.history.holds(id) {
			others = append(others, entry{modeFile, id})
		}
	}
	starts, err := s.blobs(ctx, others, 100)
	for name, id := range c.refs {
		line, _, _ := strings.Cut(string(starts[id]), "\n")
		switch tagged, isTag := strings.CutPrefix(line, "object "); {
		case name == "HEAD" || c.history.holds(id):
		case isTag && c.history.holds(tagged):
			c.tags = append(c.tags, id)
		case name == s.span.baseRef:
			c.refs[name] = s.span.Base // It has moved on, but git diff against it should show the change.
		default:
			delete(c.refs, name)
		}
	}
	return err
}

// userRefs returns the refs of a checkout, as their files would hold them. Beside the
// user's files, these are all branches and tags. Beside the index or a commit, they are
// only the change's two ends, so that no other work, and nothing later, can be reached.
func (s *Snapshot) userRefs(ctx context.Context) (map[string]string, error) {
	refs, span := map[string]string{"HEAD": s.Head}, s.span
	if span.source != fromFiles {
		refs[span.baseRef], refs[span.headRef] = span.Base, s.Head
		delete(refs, "")
	} else {
		out, err := s.repo.git.line(ctx, "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags")
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(out) {
			id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
			refs[name] = id
		}
	}
	if strings.HasPrefix(span.headRef, "refs/heads/") && refs[span.headRef] == s.Head {
		refs["HEAD"] = "ref: " + span.headRef
	}
	if s.Head == "" {
		delete(refs, span.headRef)
	}
	return refs, nil
}

// Verify returns an error unless HEAD and all refs are as they were made.
func (c *Checkout) Verify(ctx context.Context) error {
	refs, err := c.refsNow(ctx)
	if file, _ := readContent(c.dir, "work/.git"); !file.Mode.regular() || !bytes.Equal(file.Data, c.gitFile()) {
		refs[".git"] = ""
	}
	var moved []string
	for name, now := range refs {
		if made, known := c.refs[name]; !known || made != now {
			moved = append(moved, name)
		}
	}
	for name := range c.refs {
		if _, there := refs[name]; !there {
			moved = append(moved, name)
		}
	}
	switch slices.Sort(moved); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return fmt.Errorf("the agent moved refs that can no longer be read (%w) in its checkout", err)
	case len(moved) > 0:
		return fmt.Errorf("the agent moved %s in its checkout", strings.Join(moved, ", "))
	}
	return nil
}

// refsNow reads the checkout's refs without git, which would obey a config that the agent may have written.
// A link or a pipe in place of a ref, and a commondir, which would send git to other refs, are listed too.
func (c *Checkout) refsNow(ctx context.Context) (map[string]string, error) {
	refs, loose := map[string]string{}, map[string]mode{}
	_, err := readFile(c.dir, "git/packed-refs", func(_ int64, content io.Reader) error {
		lines := bufio.NewScanner(content)
		for lines.Scan() {
			if line := lines.Text(); !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "^") { // a header, or a tag's commit
				id, name, _ := strings.Cut(line, " ")
				refs[name] = id
			}
		}
		return lines.Err()
	})
	err = cmp.Or(err, walk(ctx, c.path("git"), func(path string, found stamp) bool {
		isRef := path == "HEAD" || realpath.Within("refs", path)
		if isRef && found.mode&modeType != modeDir || path == "commondir" || path == "packed-refs" && !found.mode.regular() {
			loose[path] = found.mode
		}
		return isRef
	}))
	for name, m := range loose {
		if refs[name] = "not a file"; m.regular() {
			file, readErr := readContent(c.dir, "git/"+name)
			refs[name], err = strings.TrimSpace(string(file.Data)), cmp.Or(err, readErr)
		}
	}
	return refs, err
}
