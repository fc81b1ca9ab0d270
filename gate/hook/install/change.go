package install

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"
	"github.com/rogpeppe/go-internal/diff"

	"seconder/internal/realpath"
)

// maxFileBytes is far above any settings file that a person keeps.
const maxFileBytes = 8 << 20

// Change is what one file holds, and what it is to hold.
type Change struct {
	Path          string
	Before, After File

	move    [2]string // if set, the user's own git hook is renamed from one path to the other
	program bool      // the file must be executable
}

// File is the content of a path. The zero File is an absent one.
type File struct {
	Text   string
	Exists bool
	linked bool // the path is a symbolic link, as dotfile managers make them
}

func (f File) with(text string) File { return File{text, true, f.linked} }

// An edit gives the file as it should be.
type edit func(File) (File, error)

func plan(path string, change edit) (c Change, err error) {
	c.Path = path
	if c.Before, err = read(path); err == nil {
		c.After, err = change(c.Before)
	}
	if err != nil {
		return Change{}, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

func read(path string) (File, error) {
	_, notLink := os.Readlink(path)
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && notLink == nil:
		return File{}, errors.New("is a link to nothing; mend or delete it")
	case errors.Is(err, fs.ErrNotExist):
		return File{}, nil
	case err != nil:
		return File{}, errors.Unwrap(err)
	case !info.Mode().IsRegular() || info.Size() > maxFileBytes:
		return File{}, fmt.Errorf("is not a regular file of at most %d MiB; move it away", maxFileBytes>>20)
	}
	text, err := os.ReadFile(path)
	return File{string(text), true, notLink == nil}, errors.Unwrap(err)
}

// String says what Apply does, in the past tense.
func (c Change) String() string { return c.say("Created", "Updated", "Deleted", "moved") }

// Preview says what Apply would do, with the lines that differ. It shows no others, as settings hold keys.
func (c Change) Preview() string {
	lines := []string{c.say("Would create", "Would update", "Would delete", "would move")}
	_, hunks, _ := strings.Cut(string(diff.Diff("", []byte(unixText(c.Before.Text)), "", []byte(unixText(c.After.Text)))), "\n@@")
	for line := range strings.SplitSeq(hunks, "\n") {
		if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func (c Change) say(create, update, remove, move string) string {
	verb := update
	switch {
	case c.Before == c.After:
		verb = "Nothing to change in"
	case !c.Before.Exists:
		verb = create
	case !c.After.Exists:
		verb = remove
	}
	if c.move[0] != "" {
		return fmt.Sprintf("%s %s, and %s your own hook to %s", verb, c.Path, move, filepath.Base(c.move[1]))
	}
	return verb + " " + c.Path
}

// Apply makes the change in one step. A file keeps its mode, and a link stays a link.
func (c Change) Apply() error {
	err := c.apply()
	if err == nil && c.program {
		err = os.Chmod(c.Path, 0o755)
	}
	if err != nil {
		return fmt.Errorf("change %s: %w", c.Path, err)
	}
	return nil
}

func (c Change) apply() error {
	if c.move[0] != "" {
		if err := os.Rename(c.move[0], c.move[1]); err != nil || !c.After.Exists {
			return err
		}
	}
	dir := filepath.Dir(c.Path)
	switch {
	case c.Before == c.After:
		return nil
	case !c.After.Exists:
		err := os.Remove(c.Path)
		if info, _ := os.Lstat(dir); info != nil && info.IsDir() && info.Name() == skillName {
			_ = os.Remove(dir) // It fails, as it should, if the user has put files there.
		}
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	return maybe.WriteFile(realpath.Of(c.Path), []byte(c.After.Text), 0o644)
}
