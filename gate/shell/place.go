package shell

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
)

// A Place is where a line would run. Its paths are absolute, and as the line's
// commands would see them.
type Place struct {
	Dir     string   // the working folder
	Root    string   // the checkout
	Home    string   // what ~ means
	OwnHome bool     // Home was made for this run, so a builder may write there
	Temp    []string // folders for scratch files; the first is $TMPDIR

	// Open opens a regular file without blocking, and refuses a folder with an
	// error other than fs.ErrNotExist. Nil means this machine's files.
	Open func(path string) (*os.File, error)
	// Uncommitted, if it is not nil, reports whether a path held uncommitted work when the run began.
	Uncommitted func(path string) bool
	// Files, if it is not nil, says what a reviewer may read, in the checkout and beside it.
	Files Files
}

// Files are those of a run. Paths are absolute and clean.
type Files interface {
	// Reach returns where a path leads, or why it may not be read.
	Reach(path string) (string, error)
	// Secrets returns the names of the secret files below a path that Reach has returned.
	Secrets(path string) []string
}

// OpenFile opens a regular file as the line's commands would see it.
func (p Place) OpenFile(name string) (*os.File, error) {
	if p.Open != nil {
		return p.Open(name)
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// longestPath is that of a folder which the analysis still follows.
const longestPath = 1024

// Abs returns file as a clean, slash-separated path as seen from dir. The
// result starts with Unknown if its start is not known.
func Abs(dir, file string) string {
	if file = filepath.ToSlash(file); len(dir) > longestPath {
		dir = Unknown
	}
	if !path.IsAbs(file) && !filepath.IsAbs(file) && !strings.HasPrefix(file, Unknown) {
		file = filepath.ToSlash(dir) + "/" + file
	}
	if clean := path.Clean(file); !strings.HasPrefix(file, Unknown) || strings.HasPrefix(clean, Unknown) {
		return clean
	}
	return Unknown + "/" + path.Base(file) // A ".." took the unknown start away.
}
