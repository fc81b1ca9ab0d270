package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// layout is the file system as commands see it. Nothing is visible but its mounts,
// of which the deepest one that holds a path counts.
type layout struct {
	Level             Level
	ReadOnly          bool
	Checkout, Scratch string // on the host
	Dir, Home, Temp   string // for commands
	Shared            string // a temp folder from which file tools follow no link out
	Mounts            []mount
	Dependencies      []string // folders of the user's repository, in which env files must be hidden
	Copies            []string // folders of the checkout that are copies of such
	Exempt            secret.Exempt
	GitWritable       []string
	Limits            Limits
	Loopback          bool     // commands may use TCP among themselves
	Egress            bool     // they have a proxy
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

// planner computes a layout, and records what must be made on the host for it.
type planner struct {
	layout
	reach
	sources     []source
	spec        Spec
	userHome    string
	lent        []string          // dependency folders, from the top of the repository
	links       map[string]string // to make on the host, by path
	mountPoints []string          // to make in the checkout
	forwarders  map[string]string // lent Python environments, by the folder of the checkout that forwards to each
	files       map[string]string // to write in the private home, by their path from it
	locations   []string          // NAME=folder for toolchains and caches
}

var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/nix/store", "/gnu/store", "/snap",
	"/etc/resolv.conf", // often a link into /run
	"/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage",
	"/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Applications/Xcode.app",
	"/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Library/Preferences/com.apple.dt.Xcode.plist",
	"/var/db/dyld", "/var/db/timezone", "/var/db/xcode_select_link", "/var/select",
}

func plan(spec Spec) (*planner, error) {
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
	if err := os.MkdirAll(spec.Scratch, 0o700); err != nil {
		return nil, err
	}
	home := realpath.Of(spec.Env.Home())
	if !filepath.IsAbs(home) {
		home = "/nonexistent"
	}
	spec.Repository, spec.Env = realpath.Of(spec.Repository), withToolSettings(spec.Env.With("HOME="+home))
	p := &planner{spec: spec, userHome: home, links: map[string]string{}, forwarders: map[string]string{}, files: map[string]string{}, layout: layout{
		Level: spec.Level, ReadOnly: spec.ReadOnly, Exempt: spec.Exempt, GitWritable: spec.GitWritable, Limits: spec.Limits.OrDefault(),
		Checkout: realpath.Of(spec.Checkout), Scratch: realpath.Of(spec.Scratch),
	}}
	p.standIns = map[string]string{}
	for _, path := range systemPaths {
		p.show(path, readable)
	}
	p.placeCheckout()
	p.addDependencies()
	p.addReadable()
	p.placePrivateFolders()
	p.addToolchains()
	p.addEditableInstalls()
	if err := p.planNetwork(); err != nil {
		return nil, err
	}
	p.hidePersonalFiles()
	slices.SortStableFunc(p.Mounts, func(a, b mount) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	return p, nil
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
			source, err := filepath.EvalSymlinks(path)
			if p.Level != Full {
				path = source
			}
			if err == nil {
				p.Mounts = append(p.Mounts, mount{path, source, how})
			}
		}
	}
	add(readable, p.spec.GitReadable...)
	add(change, p.spec.GitWritable...)
	if gitFile := filepath.Join(p.Checkout, ".git"); isKind(gitFile, 0) {
		p.Mounts = append(p.Mounts, mount{filepath.Join(p.Dir, ".git"), gitFile, readable})
	}
}

// gitDir returns the folder that the checkout's .git file names, before any command can change that.
func (p *planner) gitDir() string {
	text, _ := os.ReadFile(filepath.Join(p.Checkout, ".git"))
	return strings.TrimSpace(strings.TrimPrefix(string(text), "gitdir: "))
}

// mustStayVisible lists what OpenCode or commands need of the host.
func (p *planner) mustStayVisible() []string {
	env := p.spec.Env
	self, _ := os.Executable()
	paths := []string{self, p.Checkout, p.Scratch, "/usr", "/etc", "/tmp", env.Home(), env.ConfigHome(), env.DataHome(), env.CacheHome(), env.StateHome()}
	for _, name := range []string{"TMPDIR", "SECONDER_OPENCODE", "OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR", "OPENCODE_DB"} {
		paths = append(paths, env.Get(name))
	}
	paths = append(paths, filepath.Join(env.DataHome(), "opencode"), filepath.Join(env.ConfigHome(), "opencode"))
	for _, name := range []string{"opencode.json", "opencode.jsonc"} { // often links into a repository of dot-files
		paths = append(paths, filepath.Join(env.ConfigHome(), "opencode", name))
	}
	return slices.Concat(paths, p.spec.AgentNeeds)
}

func (p *planner) inRepository(path string) bool { return realpath.Reaches(p.spec.Repository, path) }

func (p *planner) addReadable() {
	for _, path := range p.spec.Readable {
		if rel, ok := below(p.spec.Repository, realpath.Of(path)); ok {
			p.lend(rel)
		}
		p.show(path, readableNoSockets)
		if rel, ok := below(p.userHome, realpath.Of(filepath.Dir(path))); ok && exists(path) {
			rel = filepath.Join(rel, filepath.Base(path))
			p.linkInHome(rel, filepath.Join(p.userHome, rel))
		}
	}
}

// placePrivateFolders gives the private home the path of the real one where it
// can, since caches are keyed on the paths of what they were built from.
func (p *planner) placePrivateFolders() {
	home, temp := filepath.Join(p.Scratch, "home"), filepath.Join(p.Scratch, "tmp")
	p.Home, p.Temp = home, temp
	if p.Level == Full {
		p.Temp = "/tmp"
		p.Mounts = append(p.Mounts, mount{"/var/tmp", temp, writable})
		taken := slices.ContainsFunc(p.Mounts, func(m mount) bool { return m.Path == p.userHome })
		if isKind(p.userHome, os.ModeDir) && !taken && !realpath.Within(p.userHome, "/tmp") {
			p.Home = p.userHome
		}
	}
	if p.Shared = p.Temp; p.Level == Reduced && !p.ReadOnly { // Tests make links in the temp folder.
		p.Shared = filepath.Join(p.Scratch, "shared")
		p.Mounts = append(p.Mounts, mount{p.Shared, p.Shared, writable})
	}
	p.Mounts = append(p.Mounts, mount{p.Home, home, writable}, mount{p.Temp, temp, writable}, mount{p.output(), p.output(), readable})
}

// show makes a path of the host visible where it is, and reports whether it is.
func (p *planner) show(path string, how access) bool {
	path = filepath.Clean(path)
	source, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) || realpath.Within(source, "/tmp") {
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

// hide takes a path out of the visible folder that it lies in, if any.
func (p *planner) hide(path string) {
	source, err := filepath.EvalSymlinks(path)
	own := slices.ContainsFunc(p.Mounts, func(m mount) bool { return m.Path == source })
	if err == nil && !own && p.shows(filepath.Dir(source)) {
		p.Mounts = append(p.Mounts, mount{source, source, hidden})
	}
}

func (p *planner) hidePersonalFiles() {
	env := p.spec.Env
	for _, path := range []string{p.userHome, p.spec.Repository, "/usr/local/var", env.Get("OPENCODE_CONFIG"), env.Get("OPENCODE_CONFIG_DIR"), env.Get("OPENCODE_DB")} {
		p.hide(path)
	}
	for _, dir := range []string{env.ConfigHome(), env.DataHome(), env.StateHome()} {
		p.hide(filepath.Join(dir, "opencode"))
		p.hide(filepath.Join(dir, "seconder"))
	}
	for _, name := range []string{"credentials", "credentials.toml"} {
		p.hide(filepath.Join(env.Get("CARGO_HOME"), name))
	}
}
