package steps

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"seconder/artifacts"
	"seconder/gate/shell"
	"seconder/runner/internal/sandbox"
	"seconder/runner/internal/workspace"
)

// What a package manager writes. None of it is made from the project's sources, so no patch makes it stale.
const (
	dependencyFolders = "node_modules bower_components vendor Pods __pypackages__ __pycache__ .bundle .yarn .pnpm-store .husky"
	manifests         = `package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb go.mod go.sum go.work.sum
		Cargo.toml Cargo.lock pyproject.toml uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock requirements.txt Gemfile Gemfile.lock composer.json composer.lock`
)

// compiles matches a command that makes something of the sources, perhaps outside the checkout or among the dependencies, where it is not seen.
const compiles = `(^|[\s;&|(])((cc|gcc|g\+\+|clang|rustc|javac|cp|go build|cargo build|cargo install --path) |go install \.)|pip3? (-q )?install( -q)? ['"]?\.`

// noModel is the Access of a Workspace in which only the user's commands run.
var noModel = workspace.Access{Write: true, Execute: true, Tokens: true}

// prepared is a Workspace on a tree, after the set-up command.
type prepared struct {
	*workspace.Workspace
	exit      int    // of the command's second run
	manifests string // the base, with the command's changes to the manifests in it
	generated string // the tree, with the command's changes to its files, which the Workspace does not have
	generates bool   // it writes files of the base other than manifests
}

// prepare opens a Workspace on the Subject's tree. The set-up command has the network, so it runs on the base alone,
// where there is nothing that a model wrote. If it makes more than dependencies, it runs again on the tree, without that network.
func prepare(ctx context.Context, env Env, name string, access workspace.Access, subject Subject, command string, log *os.File) (p prepared, err error) {
	if p.Workspace, err = env.Workspaces.Open(ctx, name, subject.Base, access); err != nil {
		return p, err
	}
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	p.manifests, p.generated = subject.Base, subject.Tree
	if command == "" {
		if err := p.Checkout.Switch(ctx, subject.Base, subject.Tree); err != nil {
			return p, err
		}
		return p, p.install(ctx, env, subject, log)
	}

	before := modified(p.Checkout.Work)
	if err := runSetup(ctx, p.Box, command, log); err != nil {
		return p, err
	}
	after := modified(p.Checkout.Work)
	made := slices.DeleteFunc(after.since(before), after.isDependency)
	p.generates = slices.ContainsFunc(made, func(file string) bool { return !before[file].IsZero() })
	if p.manifests, err = p.tracked(ctx, env, subject.Base, after.isDependency); err != nil {
		return p, err
	}
	again := subject.Tree != subject.Base && (len(made) > 0 || regexp.MustCompile(compiles).MatchString(command))
	if again {
		removeNew(p.Checkout.Work, made, before, after)
	}
	if p.generated, err = p.restore(ctx, env, subject.Base, subject.Tree); err != nil {
		return p, err
	}
	if err := p.install(ctx, env, subject, log); err != nil || !again {
		return p, err
	}
	fmt.Fprintln(log, "seconder: --setup made more than dependencies, so it runs again on the patched files, with only the builder's network")
	if p.exit, err = p.Box.SetupAgain(ctx, shellCall(command, log)); err == nil {
		p.generated, err = p.restore(ctx, env, subject.Tree, subject.Tree)
	}
	return p, err
}

// install gives a proof, or a builder's later round, the dependencies that the tree declares.
func (p prepared) install(ctx context.Context, env Env, subject Subject, log *os.File) error {
	if !p.Network.Registries || subject.Tree == subject.Base && p.Access != noModel {
		return nil
	}
	changes, err := env.Snapshot.Diff(ctx, subject.Base, subject.Tree, nil)
	var files []string
	for _, change := range changes {
		files = append(files, change.Path)
	}
	if err = cmp.Or(err, p.Install(ctx, files, log)); err == nil {
		_, err = p.restore(ctx, env, subject.Tree, subject.Tree) // An install script may have changed a test.
	}
	return err
}

// tracked returns a tree with those of its files that are wanted as they are in the Workspace.
func (p prepared) tracked(ctx context.Context, env Env, tree string, wanted func(file string) bool) (string, error) {
	now, err := p.Checkout.Collect(ctx)
	if err != nil {
		return "", err
	}
	files, err := env.Snapshot.Differing(ctx, tree, now)
	edits := map[string][]byte{}
	for _, file := range files {
		if wanted(file) {
			edits[file] = nil
		}
	}
	if err != nil {
		return "", err
	}
	return env.Snapshot.Compose(ctx, tree, now, edits)
}

// restore takes a Workspace that was made of one tree to another, whatever the set-up has done to
// the files of the first. It returns the first as it found it.
func (p prepared) restore(ctx context.Context, env Env, from, to string) (string, error) {
	found, err := p.tracked(ctx, env, from, func(string) bool { return true })
	if err != nil {
		return "", err
	}
	return found, p.Checkout.Switch(ctx, found, to)
}

func runSetup(ctx context.Context, box *sandbox.Box, command string, log *os.File) error {
	status, err := box.Setup(ctx, shellCall(command, log))
	if err != nil || status == 0 {
		return err
	}
	return fmt.Errorf("--setup ended with status %d; mend the command. The end of %s:\n%s", status, log.Name(), lastLines(log.Name()))
}

func shellCall(command string, log *os.File) sandbox.Call {
	return sandbox.Call{Args: []string{"bash", "-c", command}, Stdout: log, Stderr: log}
}

func lastLines(log string) string {
	lines := strings.Split(strings.TrimSpace(artifacts.Folder(path.Dir(log)).Tail(path.Base(log))), "\n")
	return strings.Join(lines[max(0, len(lines)-10):], "\n")
}

// times are when the files in a folder were last written, by path.
type times map[string]time.Time

func modified(dir string) times {
	found := times{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(file string, entry fs.DirEntry, err error) error { // What cannot be read is passed over.
		if err == nil && !entry.IsDir() && file != ".git" { // The sandbox rewrites that one.
			if info, err := entry.Info(); err == nil {
				found[file] = info.ModTime()
			}
		}
		return nil
	})
	return found
}

// since lists the files that are new or were written after before.
func (t times) since(before times) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(file string) bool { return t[file].Equal(before[file]) })
}

func (t times) isDependency(file string) bool {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if shell.Listed(dependencyFolders, path.Base(dir)) || path.Ext(dir) == ".egg-info" || !t[dir+"/pyvenv.cfg"].IsZero() {
			return true
		}
	}
	return shell.Listed(manifests, path.Base(file))
}

// removeNew deletes those files that were not there before, each with the outermost folder that holds nothing else.
func removeNew(dir string, files []string, before, after times) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return // The command's second run then fails too.
	}
	defer root.Close()
	kept := map[string]bool{}
	for file := range after {
		for stays := !before[file].IsZero() || after.isDependency(file); stays && !kept[file]; file = path.Dir(file) {
			kept[file] = true
		}
	}
	for _, file := range files {
		for !kept[path.Dir(file)] && path.Dir(file) != "." {
			file = path.Dir(file)
		}
		if !kept[file] {
			_ = root.RemoveAll(file) // What stays, the command's second run may write over.
		}
	}
}
