package steps

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"seconder/artifacts"
	"seconder/gate/shell"
	"seconder/runner/internal/sandbox"
	"seconder/runner/internal/suite"
	"seconder/runner/internal/workspace"
)

// What a package manager writes. None of it is made from the project's sources, so no patch makes it stale.
const (
	dependencyFolders = "node_modules bower_components vendor Pods __pypackages__ __pycache__ .bundle .yarn .pnpm-store .husky"
	manifests         = `package.json package-lock.json npm-shrinkwrap.json yarn.lock pnpm-lock.yaml bun.lock bun.lockb go.mod go.sum go.work.sum
		Cargo.toml Cargo.lock pyproject.toml uv.lock poetry.lock pdm.lock Pipfile Pipfile.lock requirements.txt Gemfile Gemfile.lock composer.json composer.lock`
)

// compiles matches a command that makes something of the sources, perhaps outside the checkout or among the dependencies, where it is not seen.
// Copies does too, but only in the user's own words, since a script may copy what it has downloaded.
const (
	compiles = `(^|[\s;&|(/@])((cc|gcc|[cg]\+\+|clang(\+\+)?|rustc|javac|tsc|go build|go test -c|cmake --build|cargo build|cargo install --path) |go install \.)` +
		`|\$[({](CC|CXX)\b|pip3? (-q )?install( -q)? ['"]?\.`
	copies = `(^|[\s;&|(/])(cp|rsync) `
)

// noModel is the Access of a Workspace in which only the user's commands run.
var noModel = workspace.Access{Write: true, Execute: true, Tokens: true}

// workspaces counts those that need a name of their own, since several may be open at once.
var workspaces atomic.Int64

func uniqueName(kind string) string { return fmt.Sprint(kind, "-", workspaces.Add(1)) }

// prepared is a Workspace on a Subject's tree, after the set-up command.
type prepared struct {
	*workspace.Workspace
	env     Env
	subject Subject
	setup   string
	log     *os.File

	exit      int    // of the command's second run
	manifests string // the base, with the command's changes to the manifests in it
	generated string // the tree, with the command's changes to its files, which the Workspace does not have
	generates bool   // it writes files of the base other than manifests
}

// prepare opens a Workspace on the Subject's tree, and sets it up. The output goes to the end of the named log.
func prepare(ctx context.Context, env Env, name string, access workspace.Access, subject Subject, setup, log string) (p prepared, err error) {
	p = prepared{env: env, subject: subject, setup: setup}
	if p.log, err = os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return p, err
	}
	if p.Workspace, err = env.Workspaces.Open(ctx, name, subject.Base, access); err != nil {
		return p, cmp.Or(err, p.log.Close())
	}
	if setup != "" {
		err = p.setUp(ctx)
	} else if err = p.Checkout.Switch(ctx, subject.Base, subject.Tree); err == nil {
		err = p.install(ctx)
	}
	if err != nil {
		p.Close()
	}
	return p, err
}

func (p prepared) Close() {
	p.Workspace.Close()
	_ = p.log.Close() // No result rests on a log.
}

// setUp takes the Workspace from the base to the tree. The command has the network, so it runs on the base alone, where
// there is nothing that a model wrote. If it makes more than dependencies, it runs again on the tree, without that network.
func (p *prepared) setUp(ctx context.Context) (err error) {
	base, tree, before := p.subject.Base, p.subject.Tree, modified(p.Checkout.Work)
	if status, err := p.Box.Setup(ctx, p.call(p.setup)); err != nil {
		return err
	} else if status != 0 {
		remedy, output := "mend the command", p.lastLines()
		if p.Level == sandbox.Reduced && !p.Network.Registries && strings.Contains(output, "ermission denied") {
			remedy += ", or add --network registries: without it, the downloads of Go, Cargo and Maven are read-only at reduced containment"
		}
		return fmt.Errorf("--setup ended with status %d; %s. The end of %s:\n%s", status, remedy, p.log.Name(), output)
	}
	after := modified(p.Checkout.Work)
	made := slices.DeleteFunc(after.since(before), after.isDependency)
	p.generates = slices.ContainsFunc(made, func(file string) bool { return !before[file].IsZero() })
	if p.manifests, err = p.tracked(ctx, base, after.isDependency); err != nil {
		return err
	}
	again := tree != base && (len(made) > 0 || regexp.MustCompile(copies).MatchString(p.setup) ||
		regexp.MustCompile(compiles).MatchString(suite.Reached(readTree(ctx, p.env, base, &err), p.setup)+"\n"+p.setup))
	if err != nil {
		return err
	}
	if again {
		removeNew(p.Checkout.Work, made, before, after)
	}
	if p.generated, err = p.restore(ctx, base); err != nil {
		return err
	}
	if err := p.install(ctx); err != nil || !again {
		return err
	}
	fmt.Fprintln(p.log, "seconder: --setup made more than dependencies, so it runs again on the patched files, with only the builder's network")
	if p.exit, err = p.Box.SetupAgain(ctx, p.call(p.setup)); err == nil {
		p.generated, err = p.restore(ctx, tree)
	}
	return err
}

// install gives a proof, or a builder's later round, the dependencies that the tree declares.
func (p prepared) install(ctx context.Context) error {
	if !p.Network.Registries || p.subject.Tree == p.subject.Base && p.Access != noModel {
		return nil
	}
	changed, err := p.env.Snapshot.Differing(ctx, p.subject.Tree, p.subject.Base)
	if err = cmp.Or(err, p.Install(ctx, changed, p.log)); err == nil {
		_, err = p.restore(ctx, p.subject.Tree) // An install script may have changed a test.
	}
	return err
}

// tracked returns a tree with those of its files that are wanted as they are in the Workspace.
func (p prepared) tracked(ctx context.Context, tree string, wanted func(file string) bool) (string, error) {
	now, err := p.Checkout.Collect(ctx)
	if err != nil {
		return "", err
	}
	files, err := p.env.Snapshot.Differing(ctx, tree, now)
	if err != nil {
		return "", err
	}
	return p.env.Snapshot.Compose(ctx, tree, now, asInOther(slices.DeleteFunc(files, func(file string) bool { return !wanted(file) })))
}

// restore takes a Workspace that was made of one tree to the Subject's, whatever a command has
// done to the files of the first. It returns the first as it found it.
func (p prepared) restore(ctx context.Context, from string) (string, error) {
	found, err := p.tracked(ctx, from, func(string) bool { return true })
	if err != nil {
		return "", err
	}
	return found, p.Checkout.Switch(ctx, found, p.subject.Tree)
}

func (p prepared) call(command string) sandbox.Call {
	return sandbox.Call{Args: []string{"bash", "-c", command}, Stdout: p.log, Stderr: p.log}
}

func (p prepared) lastLines() string {
	dir, name := filepath.Split(p.log.Name())
	lines := strings.Split(strings.TrimSpace(artifacts.Folder(dir).Tail(name)), "\n")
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
