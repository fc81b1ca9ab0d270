package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"seconder/internal/environ"
	"seconder/internal/realpath"
	"seconder/internal/secret"
)

// use is what a toolchain keeps in a folder.
type use int

const (
	programs use = iota
	packages     // downloads, of use even where they cannot be written to
	cache        // of use only where it can be written to
)

// toolFolder is a folder that a toolchain needs and that holds no credentials.
type toolFolder struct {
	variable string // moves the folder
	folder   string // from the home folder
	parts    string // if credentials lie there too, the entries to show
	use      use
}

var (
	goModules = toolFolder{"GOMODCACHE", "go/pkg/mod", "", packages}
	pyenv     = toolFolder{"PYENV_ROOT", ".pyenv", "", programs}
)

var toolFolders = []toolFolder{
	{"GOROOT", "", "", programs},
	goModules,
	{"GOCACHE", ".cache/go-build", "", cache},
	{"GOCACHE", "Library/Caches/go-build", "", cache},
	{"RUSTUP_HOME", ".rustup", "", programs},
	{"CARGO_HOME", ".cargo", "bin", programs},
	{"CARGO_HOME", ".cargo", "registry git", packages},
	pyenv,
	{"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "", programs},
	{"UV_CACHE_DIR", ".cache/uv", "", cache},
	{"PIP_CACHE_DIR", ".cache/pip", "", cache},
	{"NVM_DIR", ".nvm", "versions alias nvm.sh nvm-exec", programs},
	{"FNM_DIR", ".local/share/fnm", "", programs},
	{"VOLTA_HOME", ".volta", "", programs},
	{"NODENV_ROOT", ".nodenv", "", programs},
	{"COREPACK_HOME", ".cache/node/corepack", "", packages},
	{"npm_config_cache", ".npm", "_cacache", cache},
	{"PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright", "", programs},
	{"PLAYWRIGHT_BROWSERS_PATH", "Library/Caches/ms-playwright", "", programs},
	{"PUPPETEER_CACHE_DIR", ".cache/puppeteer", "", packages},
	{"CYPRESS_CACHE_FOLDER", ".cache/Cypress", "", packages},
	{"CYPRESS_CACHE_FOLDER", "Library/Caches/Cypress", "", packages},
	{"", ".cache/selenium", "", packages},
	{"", ".cache/electron", "", packages},
	{"", ".cache/node-gyp", "", packages},
	{"", ".cache/prisma", "", packages},
	{"RBENV_ROOT", ".rbenv", "", programs},
	{"JAVA_HOME", "", "", programs},
	{"SDKMAN_DIR", ".sdkman", "candidates", programs},
	{"", ".m2", "repository wrapper", packages},
	{"GRADLE_USER_HOME", ".gradle", "caches wrapper jdks", cache},
	{"DOTNET_ROOT", "", "", programs},
	{"NUGET_PACKAGES", ".nuget/packages", "", packages},
	{"CCACHE_DIR", ".cache/ccache", "", cache},
	{"MISE_DATA_DIR", ".local/share/mise", "", programs},
	{"ASDF_DATA_DIR", ".asdf", "", programs},
	{"", ".tool-versions", "", programs},
	homebrew,
}

// Of Homebrew's etc, which also holds the settings of its services, git and OpenSSL cannot start without their own.
var homebrew = toolFolder{"HOMEBREW_PREFIX", "", "bin sbin lib include share opt Cellar Frameworks etc/gitconfig etc/gitattributes etc/ca-certificates " +
	"etc/openssl@3/openssl.cnf etc/openssl@3/cert.pem etc/openssl@3/certs etc/openssl@1.1/openssl.cnf etc/openssl@1.1/cert.pem", programs}

// installationMarks are entries that only the top of a toolchain's installation has.
var installationMarks = []string{"pyvenv.cfg", "conda-meta", "pkg/tool", "include/node", "lib/rustlib", "lib/modules", "bin/m2.conf"}

// installationSecrets are where such an installation may keep a registry's password.
var installationSecrets = []string{"etc/npmrc", ".condarc", "pip.conf", "conf/settings.xml"}

func (p *planner) addToolchains() {
	env := p.spec.Env
	for _, tool := range toolFolders {
		wanted := tool.use == programs || !p.ReadOnly && (tool.use == packages && !p.downloadsAfresh() || p.Level != Reduced)
		if dir := tool.locate(env); wanted && exists(dir) && p.mayShow(dir) {
			p.addToolFolder(tool, dir)
		}
	}
	for _, dir := range slices.Concat(filepath.SplitList(env.Get("PATH")), p.virtualEnvs()) {
		if filepath.IsAbs(dir) && !slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir) {
			p.addPrograms(dir)
		}
	}
	// The shims in /usr/bin of macOS need all of the Xcode that is selected, whatever its name.
	if app, _, ok := strings.Cut(p.resolve(cmp.Or(env.Get("DEVELOPER_DIR"), "/var/db/xcode_select_link"))+"/", ".app/"); ok {
		p.show(app+".app/Contents", readable)
	}
	if !p.ReadOnly {
		p.addPnpmStore()
		p.addNodePreload()
		p.skipPyenvRehash()
		p.addUserSite()
		p.moveUvEnvironment()
		// A test may commit in a repository of its own. The user's config can hold tokens, and name programs.
		p.writeInHome(".gitconfig", "[user]\nname = Seconder\nemail = seconder@localhost\n[init]\ndefaultBranch = "+cmp.Or(env.Get("GIT_DEFAULT_BRANCH"), "master")+"\n")
	}
}

func (t toolFolder) locate(env environ.Vars) string {
	if dir := env.Get(t.variable); filepath.IsAbs(dir) || t.folder == "" {
		return dir
	}
	if rest, ok := strings.CutPrefix(t.folder, ".cache/"); ok {
		return filepath.Join(env.CacheHome(), rest)
	}
	if rest, ok := strings.CutPrefix(t.folder, ".local/share/"); ok {
		return filepath.Join(env.DataHome(), rest)
	}
	return filepath.Join(env.Home(), t.folder)
}

func (p *planner) addToolFolder(tool toolFolder, dir string) {
	how := copyOnWrite
	if tool.use == programs {
		how = readableNoSockets
	}
	for _, part := range strings.Fields(cmp.Or(tool.parts, ".")) {
		path := filepath.Join(dir, part)
		if !p.show(path, how) {
			continue
		}
		if tool.folder != "" {
			p.linkInHome(filepath.Join(tool.folder, part), path)
		}
		if tool.parts == "" && tool.variable != "" {
			p.locations = append(p.locations, tool.variable+"="+dir)
		}
	}
}

// mayShow reports whether a folder can be taken for a toolchain's: it holds none of
// the user's own folders, and is no part of a repository other than the home folder.
func (p *planner) mayShow(dir string) bool {
	dir, env := p.resolve(dir), p.spec.Env
	personal := []string{p.userHome, p.spec.Repository, p.Scratch, p.Checkout, filepath.Join(p.userHome, ".local"), env.ConfigHome(), env.DataHome(), env.CacheHome()}
	return !holdsAny(dir, personal) && (!realpath.Within(p.spec.Repository, dir) || realpath.Within(p.spec.Repository, p.userHome))
}

// addPrograms shows a folder on PATH, and the programs that its links lead to.
func (p *planner) addPrograms(dir string) {
	if !p.inRepository(dir) && p.mayShow(dir) {
		p.addInstallation(dir)
		p.show(dir, readableNoSockets)
	}
	dir = p.resolve(dir)
	if !p.shows(dir) && !slices.Contains(p.virtualEnvs(), dir) {
		return
	}
	for _, entry := range p.hideEnvFilesIn(dir) {
		if entry.Type() == os.ModeSymlink {
			p.addLinkedProgram(filepath.Join(dir, entry.Name()))
		}
	}
}

// hideEnvFilesIn returns all the entries of the folder.
func (p *planner) hideEnvFilesIn(dir string) []os.DirEntry {
	entries, _ := os.ReadDir(dir) // A command could not list it either.
	for _, entry := range entries {
		if entry.Type().IsRegular() && secret.IsEnv(entry.Name(), nil) {
			p.hide(filepath.Join(dir, entry.Name()))
		}
	}
	return entries
}

func (p *planner) addLinkedProgram(link string) {
	target, err := os.Readlink(link)
	if err != nil || !strings.Contains(target, "/") {
		return // A link to a neighbour leads to nothing new.
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(link), target)
	}
	info, err := os.Stat(target)
	if err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && !p.inRepository(target) {
		p.addInstallation(filepath.Dir(p.resolve(target)))
		p.addNodePackage(p.resolve(target))
		p.show(target, readableNoSockets)
	}
}

// addNodePackage shows the installed package that a program is part of, if any, and none beside it.
func (p *planner) addNodePackage(program string) {
	for dir := filepath.Dir(program); strings.Contains(dir, "/node_modules/"); dir = filepath.Dir(dir) {
		parent := filepath.Base(filepath.Dir(dir))
		if (parent == "node_modules" || strings.HasPrefix(parent, "@")) && exists(dir, "package.json") {
			if !p.shows(dir) && p.mayShow(dir) && p.show(dir, readableNoSockets) {
				p.hideEnvFilesIn(dir)
				p.hide(filepath.Join(dir, ".npmrc"))
			}
			return
		}
	}
}

// addInstallation shows what the programs in a bin folder need beside it. The
// whole parent is shown only if it is known for a toolchain: ~/.cargo and ~/.local are not.
func (p *planner) addInstallation(bin string) {
	top := filepath.Dir(p.resolve(bin))
	if filepath.Base(bin) != "bin" || realpath.Within(top, p.userHome) || p.shows(top) {
		return
	}
	if exists(top, "Cellar") && p.mayShow(top) {
		p.addToolFolder(homebrew, top)
		return
	}
	if p.mayShow(top) && slices.ContainsFunc(installationMarks, func(mark string) bool { return exists(top, mark) }) {
		p.show(top, readableNoSockets)
		p.hideEnvFilesIn(top)
		for _, name := range installationSecrets {
			p.hide(filepath.Join(top, name))
		}
		return
	}
	for _, name := range []string{"lib", "lib64", "libexec", "include", "etc/gitconfig"} {
		dir := filepath.Join(top, name)
		if exists(dir) && p.mayShow(dir) && p.show(dir, readableNoSockets) && top == filepath.Join(p.userHome, ".local") {
			p.linkInHome(filepath.Join(".local", name), dir) // pip install --user
		}
	}
}
