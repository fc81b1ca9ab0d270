package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"seconder/internal/realpath"
	"seconder/internal/secret"
)

// access is what a command may do with a path.
type access int

const (
	hidden            access = iota // nothing, though the path lies in a visible folder
	readable                        // read
	readableNoSockets               // read, but not reach a socket or pipe that the host keeps there
	copyOnWrite                     // read; at Full also write, to a copy-on-write layer
	writable                        // read and write
	symlink                         // follow it, as a link to Source
)

// mount puts the host's Source at Path. Only at Full do the two differ.
type mount struct {
	Path, Source string
	Access       access
}

// layout is the machine as commands see it. No file is visible but through its mounts,
// of which the deepest one that holds a path counts.
type layout struct {
	Dir        string // the checkout, as commands and OpenCode see it
	Home, Temp string // the commands' private folders, as they see them
	Shared     string // a temp folder in which file tools may write too, since no link there leads them out
	Output     string // the runner's folder for long output, which commands only read
	Loopback   bool   // commands can reach the TCP servers that they start, and no others

	Level             Level
	ReadOnly, Probe   bool
	Checkout, Scratch string // on the host
	Mounts            []mount
	Dependencies      []string // folders of the user's repository, in which secret files must be hidden
	Copies            []string // folders of the checkout that are copies of such
	Exempt            secret.Exempt
	GitWritable       []string
	Limits            Limits
	Egress            bool     // commands have a proxy
	Services          []uint16 // the ports of the host that are lent to them

	notes *os.File // each process opens it for itself
}

// mountOf returns the mount that decides on a path with no link in it.
func (l *layout) mountOf(path string) mount {
	for _, m := range slices.Backward(l.Mounts) {
		if realpath.Within(m.Path, path) && m.Access != symlink {
			return m
		}
	}
	return mount{Access: hidden}
}

// mayChange reports whether commands can write to a path with no link in it.
func (l *layout) mayChange(path string) bool {
	how := l.mountOf(path).Access
	return how == writable || how == copyOnWrite && l.Level == Full
}

// onHost returns where the runner finds a path with no link in it, or "" if commands have no such path.
func (l *layout) onHost(path string) string {
	if m := l.mountOf(path); m.Access != hidden {
		return m.Source + path[len(m.Path):]
	}
	return ""
}

// hiddenPaths returns what is taken out of visible folders.
func (l *layout) hiddenPaths() (paths []string) {
	for _, m := range l.Mounts {
		if m.Access == hidden {
			paths = append(paths, m.Path)
		}
	}
	return paths
}

// below returns path from dir, if it is dir or lies in it. It follows no link.
func below(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsAbs(dir) && filepath.IsLocal(rel)
}

// inAny reports whether path is one of the folders or lies in one. It follows no link.
func inAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return realpath.Within(dir, path) })
}

// holdsAny reports whether one of the paths is dir or lies in it. It follows no link.
func holdsAny(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return realpath.Within(dir, path) })
}

// isKind reports whether the path itself is of this type; 0 is a regular file.
func isKind(path string, kind os.FileMode) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().Type() == kind
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}

// glob returns the paths from dir that match a pattern. No character of dir is special, and no match leaves it by "..".
func glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // A bad pattern matches nothing.
	return names
}
