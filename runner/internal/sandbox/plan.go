package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"seconder/internal/realpath"
	"seconder/internal/secret"
)

// planner fills in a Box that has yet to start, and makes the files that its layout needs.
type planner struct {
	*Box
	spec      Spec
	userHome  string
	lent      []string          // dependency folders, from the top of the repository
	locations []string          // NAME=folder for toolchains and caches
	hostLinks map[string]string // the target of each path that resolve has met, or ""
	err       error             // why files could not be made
}

var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/nix/store", "/gnu/store", "/snap",
	"/etc/resolv.conf", // often a link into /run
	"/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage",
	"/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Applications/Xcode.app",
	"/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Preferences/com.apple.dt.Xcode.plist",
	"/var/db/dyld", "/var/db/timezone", "/var/db/xcode_select_link", "/var/select",
}

// newPlanner checks a Spec, and makes its scratch folder.
func newPlanner(spec Spec) (*planner, error) {
	if !slices.Contains([]Level{Full, Reduced, None}, spec.Level) {
		return nil, fmt.Errorf("unknown containment %q; choose full, reduced or none", spec.Level)
	}
	for _, path := range slices.Concat([]string{spec.Checkout, spec.Repository, spec.Scratch}, spec.Readable) {
		if !filepath.IsAbs(path) {
			return nil, fmt.Errorf("path %q is not absolute", path)
		}
	}
	if entries, _ := os.ReadDir(spec.Scratch); len(entries) > 0 {
		return nil, fmt.Errorf("scratch folder %q is not empty", spec.Scratch)
	}
	home, scratch := realpath.Of(spec.Env.Home()), realpath.Of(spec.Scratch)
	if !filepath.IsAbs(home) {
		home = "/nonexistent"
	}
	spec.Repository, spec.Env = realpath.Of(spec.Repository), withToolSettings(spec.Env.With("HOME="+home))
	box := &Box{made: []string{scratch}, spare: cmp.Or(spec.Spare, scratch+"/spare"), masker: cmp.Or(spec.Masker, secret.NewMasker(nil)), layout: layout{
		Level: spec.Level, ReadOnly: spec.ReadOnly, Probe: spec.probe, Checkout: realpath.Of(spec.Checkout), Scratch: scratch,
		Exempt: spec.Exempt, GitWritable: spec.GitWritable, Limits: spec.Limits.OrDefault(), Egress: spec.Egress != nil,
	}}
	box.standIns = map[string]string{}
	return &planner{Box: box, spec: spec, userHome: home, hostLinks: map[string]string{}}, os.MkdirAll(scratch, 0o700)
}

func (p *planner) plan(ctx context.Context) error {
	for _, path := range systemPaths {
		p.show(path, readable)
	}
	p.placeCheckout()
	p.placePrivateFolders()
	p.addDependencies()
	p.addReadable()
	p.addToolchains()
	p.addEditableInstalls()
	p.planNetwork()
	p.hidePersonalFiles()
	p.setVariables()
	slices.SortStableFunc(p.Mounts, func(a, b mount) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	if p.err != nil {
		return p.err
	}
	return p.copyDependencies(ctx)
}

// check records failures, which plan then returns.
func (p *planner) check(errs ...error) { p.err = cmp.Or(p.err, cmp.Or(errs...)) }

// resolve is realpath.Of for the user's files, of which a plan meets the same folders hundreds of times.
func (p *planner) resolve(path string) string {
	return realpath.By(func(path string) (string, error) {
		target, known := p.hostLinks[path]
		if !known {
			target, _ = os.Readlink(path)
			p.hostLinks[path] = target
		}
		if target == "" {
			return "", syscall.EINVAL
		}
		return target, nil
	}, path)
}

// placeCheckout mounts the checkout at the repository's path where it can, so that
// virtual environments and caches that hold absolute paths go on working.
func (p *planner) placeCheckout() {
	p.Dir = p.Checkout
	if p.Level == Full && !slices.ContainsFunc(p.mustStayVisible(), p.inRepository) {
		p.Dir = p.spec.Repository
	}
	change := writable
	if p.ReadOnly {
		change = readable
	}
	p.Mounts = append(p.Mounts, mount{p.Dir, p.Checkout, change})
	add := func(how access, paths ...string) {
		for _, path := range paths {
			source := p.resolve(path)
			if p.Level != Full {
				path = source
			}
			if exists(source) {
				p.Mounts = append(p.Mounts, mount{path, source, how})
			}
		}
	}
	add(readable, p.spec.GitReadable...)
	add(change, p.spec.GitWritable...)
	if gitFile := filepath.Join(p.Checkout, ".git"); isKind(gitFile, 0) {
		p.Mounts = append(p.Mounts, mount{filepath.Join(p.Dir, ".git"), gitFile, readable})
		text, err := os.ReadFile(gitFile) // now, before any command can change it
		p.gitDir = strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir: "))
		p.check(err)
	}
}

// mustStayVisible lists what OpenCode or commands need of the host.
func (p *planner) mustStayVisible() []string {
	env := p.spec.Env
	self, _ := os.Executable()
	config := filepath.Join(env.ConfigHome(), "opencode") // Its files are often links into a repository of dot-files.
	return slices.Concat(p.spec.AgentNeeds, p.openCodeFiles(), []string{
		self, p.Checkout, p.Scratch, "/usr", "/etc", "/tmp", env.Get("TMPDIR"), env.Get("SECONDER_OPENCODE"), config + "/opencode.json", config + "/opencode.jsonc",
		env.Home(), env.ConfigHome(), env.DataHome(), env.CacheHome(), env.StateHome(),
	})
}

func (p *planner) openCodeFiles() []string {
	env := p.spec.Env
	return []string{env.Get("OPENCODE_CONFIG"), env.Get("OPENCODE_CONFIG_DIR"), env.Get("OPENCODE_DB"),
		env.ConfigHome() + "/opencode", env.DataHome() + "/opencode", env.StateHome() + "/opencode"}
}

func (p *planner) inRepository(path string) bool {
	return filepath.IsAbs(path) && holdsAny(p.spec.Repository, []string{filepath.Clean(path), p.resolve(path)})
}

// placePrivateFolders gives the private home the path of the real one where it
// can, since caches are keyed on the paths of what they were built from.
func (p *planner) placePrivateFolders() {
	home, temp := p.Scratch+"/home", p.Scratch+"/tmp"
	p.Home, p.Temp, p.Output = home, temp, p.Scratch+"/output"
	if p.Level == Full {
		p.Temp = "/tmp"
		p.Mounts = append(p.Mounts, mount{"/var/tmp", temp, writable})
		taken := slices.ContainsFunc(p.Mounts, func(m mount) bool { return m.Path == p.userHome }) ||
			slices.ContainsFunc(p.spec.Readable, func(path string) bool { return filepath.Clean(path) == p.userHome || p.resolve(path) == p.userHome })
		if isKind(p.userHome, os.ModeDir) && !taken && !realpath.Within(p.userHome, "/tmp") {
			p.Home = p.userHome
		}
	}
	private := []mount{{p.Home, home, writable}, {p.Temp, temp, writable}, {p.Output, p.Output, readable}}
	if p.Shared = p.Temp; p.Level == Reduced && !p.ReadOnly { // Tests make links in the temp folder.
		p.Shared = p.Scratch + "/shared"
		private = append(private, mount{p.Shared, p.Shared, writable})
	}
	for _, m := range private {
		p.check(os.Mkdir(m.Source, 0o700))
	}
	p.Mounts = append(p.Mounts, private...)
}

func (p *planner) addReadable() {
	for _, path := range slices.Sorted(slices.Values(p.spec.Readable)) { // A folder comes before what is in it.
		if rel, ok := below(p.spec.Repository, p.resolve(path)); ok {
			p.lend(rel)
		}
		p.show(path, readableNoSockets)
		if rel, ok := below(p.userHome, p.resolve(filepath.Dir(path))); ok && exists(path) {
			rel = filepath.Join(rel, filepath.Base(path))
			p.linkInHome(rel, filepath.Join(p.userHome, rel))
		}
	}
}

// linkInHome lets a program that looks for ~/rel find the host's target.
func (p *planner) linkInHome(rel, target string) {
	p.makeInHome(rel, func(path string) error { return errors.Join(os.RemoveAll(path), os.Symlink(target, path)) })
}

// writeInHome gives a tool its config file at ~/rel.
func (p *planner) writeInHome(rel, text string) {
	p.makeInHome(rel, func(path string) error { return os.WriteFile(path, []byte(text), 0o600) })
}

// makeInHome calls create with the host's path for ~/rel, unless something of the user's is there already, mounted or through a link.
func (p *planner) makeInHome(rel string, create func(path string) error) {
	path := filepath.Join(p.Scratch, "home", rel)
	mounted := slices.ContainsFunc(p.Mounts, func(m mount) bool {
		return len(m.Path) > len(p.Home) && realpath.Within(m.Path, filepath.Join(p.Home, rel))
	})
	if !mounted && realpath.Of(path) == path {
		p.check(os.MkdirAll(filepath.Dir(path), 0o700), create(path))
	}
}

// show makes a path of the host visible where it is, and reports whether it is.
func (p *planner) show(path string, how access) bool {
	if path = filepath.Clean(path); !filepath.IsAbs(path) || !exists(path) {
		return false
	}
	source := p.resolve(path)
	if realpath.Within(source, "/tmp") {
		return false
	}
	if link := (mount{path, source, symlink}); source != path && !realpath.Within(p.Dir, path) && !slices.Contains(p.Mounts, link) {
		p.Mounts = append(p.Mounts, link)
	}
	if realpath.Within(p.Dir, source) {
		return false
	}
	if !p.shows(source) || how == copyOnWrite {
		p.Mounts = append(p.Mounts, mount{source, source, how})
	}
	return true
}

// shows reports whether a mount so far shows the host's path. It does not if the path lies in
// the home folder or the repository inside that mount, since those will be hidden.
func (p *planner) shows(path string) bool {
	return slices.ContainsFunc(p.Mounts, func(m mount) bool {
		covered := func(dir string) bool {
			return dir != m.Path && realpath.Within(m.Path, dir) && realpath.Within(dir, path)
		}
		return m.Path == m.Source && m.Access != hidden && realpath.Within(m.Path, path) && !covered(p.userHome) && !covered(p.spec.Repository)
	})
}

// hide takes paths out of the visible folders that they lie in, if any.
func (p *planner) hide(paths ...string) {
	for _, path := range paths {
		source := p.resolve(path)
		own := slices.ContainsFunc(p.Mounts, func(m mount) bool { return m.Path == source })
		if !own && p.shows(filepath.Dir(source)) && exists(source) {
			p.Mounts = append(p.Mounts, mount{source, source, hidden})
		}
	}
}

func (p *planner) hidePersonalFiles() {
	env := p.spec.Env
	p.hide(p.userHome, p.spec.Repository, "/usr/local/var", env.ConfigHome()+"/seconder", env.DataHome()+"/seconder", env.StateHome()+"/seconder")
	p.hide(filepath.Join(env.Get("CARGO_HOME"), "credentials"), filepath.Join(env.Get("CARGO_HOME"), "credentials.toml"))
	p.hide(p.openCodeFiles()...)
}
