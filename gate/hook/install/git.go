package install

import (
	_ "embed" // for the hook
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"seconder/gate/shell"
)

//go:embed git.sh
var gitHook string

// GitHooks are the hooks of git that can be installed.
var GitHooks = []string{"pre-commit", "pre-push"}

// ownSuffix ends the name under which the user's own hook is kept, and run.
const ownSuffix = ".before-seconder"

// AddGitHook plans to have git run the binary as one of GitHooks, after the hook that is there.
func AddGitHook(dir, name, binary string) (Change, error) {
	if err := checkLasting(binary); err != nil {
		return Change{}, err
	}
	path, quoted := filepath.Join(dir, name), shell.Quote([]string{binary})
	write := shellScript.write(strings.NewReplacer("@BINARY@", quoted, "@OWN@", ownSuffix, "@HOOK@", name).Replace(gitHook))
	var move [2]string
	change, err := plan(path, func(file File) (File, error) {
		if signed, _ := shellScript.check(file.Text); signed || !file.Exists {
			return write(file)
		}
		move = [2]string{path, path + ownSuffix}
		if _, err := os.Lstat(move[1]); err == nil {
			return file, fmt.Errorf("has replaced seconder's hook, and %s is still there; keep one of the two", name+ownSuffix)
		}
		keepsName := !file.linked && regexp.MustCompile(`\A#!.*[/ ]([bd]a)?sh\s`).MatchString(file.Text)
		if !keepsName && regexp.MustCompile(`(?i)basename|\$\{0##|argv\[0\]|__file__\)\.name`).MatchString(file.Text) {
			return file, errors.New("may go by its own name, so it cannot be moved aside; have it run seconder hook " + name)
		}
		return write(File{})
	})
	if move[0] != "" {
		change.Before = File{}
	}
	change.move, change.program = move, true
	return change, err
}

// RemoveGitHook plans to undo AddGitHook.
func RemoveGitHook(dir, name string) (Change, error) {
	change, err := plan(filepath.Join(dir, name), shellScript.remove)
	if _, absent := os.Lstat(change.Path + ownSuffix); absent == nil && !change.After.Exists {
		change.move = [2]string{change.Path + ownSuffix, change.Path}
	}
	return change, err
}
