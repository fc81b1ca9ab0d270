package shell

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	"seconder/internal/realpath"

	"mvdan.cc/sh/v3/syntax"
)

// These are kept as variables with names that no script can use, so that
// subshells and branches treat them like any other.
const (
	folder       = "."
	folderStack  = ".."        // of pushd
	folderOnFail = "failed cd" // where a cd of the current statement may have left the shell
	exitsOnError = "set -e"
)

func (w *walker) dir() string { return w.scalar(folder) }

func (w *walker) enterFolder(target string) { w.set(folder, Abs(w.dir(), target)) }

// changeFolder follows cd, pushd and popd. What stands after && runs only if
// they succeed, so a possible failure is kept aside until the statement ends.
func (w *walker) changeFolder(builtin, target string) {
	stack, from := w.lookup(folderStack), w.dir()
	goesBack := builtin == "popd" || target == "-"
	switch {
	case builtin == "popd" && len(stack) == 0:
		return
	case builtin == "popd":
		target = stack[len(stack)-1]
		w.set(folderStack, stack[:len(stack)-1]...)
	case builtin == "pushd":
		w.set(folderStack, append(slices.Clip(stack), from)...)
		target = cmp.Or(target, Unknown)
	case target == "":
		target = w.scalar("HOME")
	case target == "-":
		target = w.scalar("OLDPWD")
	}
	w.set("OLDPWD", from)
	w.enterFolder(target)
	stops := !w.inAndOr && w.scalar(exitsOnError) == "on"
	if !stops && !goesBack && !realpath.Within(w.dir(), from) && !w.exists(w.dir()) {
		w.addValues(folderOnFail, [][]string{{from}})
	}
}

// allowForFailure has what follows also run where a failed cd would leave it.
func (w *walker) allowForFailure() {
	if stayed := w.variables[folderOnFail].values; stayed != nil {
		w.addValues(folder, stayed)
		w.put(folderOnFail, variable{})
	}
}

func (w *walker) addValues(name string, values [][]string) {
	v := w.merge([]variable{w.variables[name], {values: values}})
	v.values = slices.DeleteFunc(v.values, func(value []string) bool { return value == nil })
	w.put(name, v)
}

// noteFolder remembers that the line makes dir, and so those above it.
func (w *walker) noteFolder(dir string) {
	for ; len(dir) <= longestPath && !w.folders[dir]; dir = path.Dir(dir) {
		w.folders[dir] = true
	}
}

func (w *walker) exists(dir string) bool {
	isDir := func(known string) bool { return filepath.ToSlash(known) == dir }
	switch {
	case w.folders[dir], isDir(w.Place.Root), isDir(w.Place.Home), slices.ContainsFunc(w.Place.Temp, isDir):
		return true
	case !exact(dir): // In a loop, it is one of the folders that a glob or a search has found.
		return w.looping
	}
	file, err := w.Place.OpenFile(dir)
	if err == nil {
		file.Close()
	}
	// A folder is refused for being no regular file.
	return err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, syscall.ENOTDIR)
}

// exits reports whether s keeps the statements after it from running.
func exits(s *syntax.Stmt) bool {
	switch cmd := s.Cmd.(type) {
	case *syntax.Block:
		return len(cmd.Stmts) > 0 && exits(cmd.Stmts[len(cmd.Stmts)-1])
	case *syntax.CallExpr:
		return len(cmd.Args) > 0 && Listed("exit return break continue", cmd.Args[0].Lit())
	}
	return false
}
