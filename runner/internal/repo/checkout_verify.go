package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"seconder/internal/realpath"
)

// Verify returns an error unless HEAD and all refs are as they were made.
func (c *Checkout) Verify(ctx context.Context) error {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return fmt.Errorf("open the checkout: %w", err)
	}
	defer root.Close()
	refs, err := c.refsNow(ctx, root)
	if file, _ := readContent(root, "work/.git"); !file.Mode.regular() || !bytes.Equal(file.Data, c.gitFile()) {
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
func (c *Checkout) refsNow(ctx context.Context, root *os.Root) (map[string]string, error) {
	refs, loose := map[string]string{}, map[string]mode{}
	_, err := readFile(root, "git/packed-refs", func(_ int64, content io.Reader) error {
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
			file, readErr := readContent(root, "git/"+name)
			refs[name], err = strings.TrimSpace(string(file.Data)), cmp.Or(err, readErr)
		}
	}
	return refs, err
}
