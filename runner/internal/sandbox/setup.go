package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"seconder/internal/realpath"
)

// Setup is Run with the host's network, for the user's set-up command on the user's files. It
// leaves nothing in the background, since a later command could reach the network through it.
func (b *Box) Setup(ctx context.Context, call Call) (int, error) {
	launcher, err := b.startLauncher(ctx, runSetup)
	if err != nil {
		return 0, fmt.Errorf("start the sandbox for the set-up command: %w", err)
	}
	exit, err := b.setUp(ctx, launcher, b.complete(call, b.setupEnv))
	launcher.stop()
	if err == nil && b.Level == Reduced {
		err = refuseLinksOut(b.Checkout) // On macOS, nothing has kept it from making one.
	}
	return exit, err
}

// SetupAgain is Setup with only the network that Run has, for files that a model has changed.
func (b *Box) SetupAgain(ctx context.Context, call Call) (int, error) {
	return b.setUp(ctx, b.launcher, b.complete(call, b.env))
}

// setUp runs a command while the checkout's .git file names a throwaway copy of its git folder.
// Install scripts set git's config and hooks, and fail if they cannot.
func (b *Box) setUp(ctx context.Context, launcher *helper, call Call) (exit int, err error) {
	if b.gitDir == "" || !isKind(filepath.Join(b.Checkout, ".git"), 0) {
		return b.runMasked(ctx, launcher, call)
	}
	checkout, err := os.OpenRoot(b.Checkout)
	if err != nil {
		return 0, err
	}
	defer checkout.Close()
	name := "git-" + rand.Text()
	if err := copyGitFolder(b.gitDir, filepath.Join(b.Scratch, "tmp"), name); err != nil {
		return 0, fmt.Errorf("copy the git folder for the set-up command: %w", err)
	}
	// The file is changed in place, because at Full it is mounted. It is held open, since the command may replace it.
	gitFile, err := checkout.OpenFile(".git", os.O_RDWR, 0)
	if err != nil {
		return 0, err
	}
	defer gitFile.Close()
	point := func(dir string) error {
		n, err := gitFile.WriteAt([]byte("gitdir: "+dir+"\n"), 0)
		return errors.Join(err, gitFile.Truncate(int64(n)))
	}
	if err = point(filepath.Join(b.Temp, name)); err == nil {
		exit, err = b.runMasked(ctx, launcher, call)
	}
	return exit, errors.Join(err, point(b.gitDir))
}

// copyGitFolder copies the settings of a git folder, and links to the rest, so refs stay read-only.
func copyGitFolder(from, temp, name string) error {
	root, err := os.OpenRoot(temp) // A command may have left links there.
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(os.DirFS(from), ".", func(rel string, entry fs.DirEntry, err error) error {
		source, target := filepath.Join(from, rel), filepath.Join(name, rel)
		switch {
		case err != nil:
			return err
		case rel == "." || rel == "info":
			return errors.Join(root.MkdirAll(target, 0o700), root.MkdirAll(filepath.Join(name, "hooks"), 0o700))
		case strings.HasPrefix(rel, "hooks"):
			return nil
		case rel == "HEAD" || rel == "config" || strings.HasPrefix(rel, "info/"):
			text, err := os.ReadFile(source)
			// Programs that install hooks refuse to if they are turned off.
			return errors.Join(err, root.WriteFile(target, []byte(strings.Replace(string(text), "hooksPath = /dev/null\n", "", 1)), 0o600))
		}
		if err := root.Symlink(source, target); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
}

// eachLink visits the links at or below top.
func eachLink(top string, visit func(path, target string) error) error {
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() != fs.ModeSymlink {
			return err
		}
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return visit(path, target)
	})
}

// refuseLinksOut reports a link that OpenCode's file tools could follow out of the checkout.
func refuseLinksOut(checkout string) error {
	return eachLink(checkout, func(path, target string) error {
		if rel, _ := below(checkout, path); realpath.LeadsOut(rel, target) {
			return fmt.Errorf("the set-up command left %q, a link out of the checkout, which reduced containment cannot guard; "+
				"make it under $HOME instead, or make copies", rel)
		}
		return nil
	})
}
