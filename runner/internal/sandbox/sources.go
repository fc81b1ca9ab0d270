package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Manifests are the names of the files by which a repository declares its language and its dependencies.
func Manifests() []string {
	return []string{"go.mod", "Cargo.toml", "Cargo.lock", "package.json", "pyproject.toml", "setup.py", "requirements.txt"}
}

// A source is a folder with dependencies or a standard library. A reviewer may read it
// if the base has the manifest, so that a change opens nothing by declaring it.
type source struct {
	manifest, folder string
	parts            func(manifest string) []string // if it serves other projects too, globs for the parts that are this one's
}

// addSources shows a reviewer the folders that the manifests lead to, and notes for the prompt where they are.
func (p *planner) addSources() {
	env := p.spec.Env.With("PATH=" + PathOutside(p.spec.Env.Get("PATH"), p.spec.Repository))
	installation := func(program string) string {
		return filepath.Dir(filepath.Dir(p.resolve(cmp.Or(env.LookPath(program), "/nonexistent/bin/program"))))
	}
	var sources []source
	p.declared = sync.OnceValue(func() []string { return declared(sources, p.spec.BaseManifests) })
	seen := map[string][]string{}
	for _, manifest := range p.spec.Manifests {
		add := func(what, top, pattern string, parts func(string) []string) {
			if _, ok := seen[what]; !ok {
				seen[what] = p.showSources(what, top, pattern)
			}
			for _, folder := range seen[what] {
				sources = append(sources, source{manifest, folder, parts})
			}
		}
		switch filepath.Base(manifest) {
		case "go.mod":
			add("Go's standard library", cmp.Or(env.Get("GOROOT"), installation("go")), "src", nil)
			add("The modules that go.mod requires, each as PATH@VERSION", goModules.locate(env), ".", requiredModules)
		case "Cargo.toml":
			add("Rust's standard library", toolFolder{"RUSTUP_HOME", ".rustup", "", programs}.locate(env), "toolchains/*/lib/rustlib/src", nil)
		case "Cargo.lock":
			crates := filepath.Join(toolFolder{"CARGO_HOME", ".cargo", "", packages}.locate(env), "registry/src")
			if p.mayShow(crates) {
				p.show(crates, readable) // so that a glob finds the registries, whose names hold a hash
			}
			add("The crates in Cargo.lock, each as NAME-VERSION", crates, "*", lockedCrates)
		case "package.json":
			sources = append(sources, p.lendSources(manifest, "node_modules")...)
		default:
			python, library := installation("python3"), "lib/python3.*"
			if python == p.resolve(pyenv.locate(env)) { // a shim, which may start any of them
				library = "versions/*/" + library
			}
			// All but site-packages and dist-packages.
			add("Python's standard library, by module", python, library, func(string) []string { return []string{"*.py", "[^sd]*", "s[^i]*", "d[^i]*"} })
			sources = append(sources, p.lendSources(manifest, ".venv/lib")...)
			sources = append(sources, p.lendSources(manifest, "venv/lib")...)
		}
	}
}

// Directions returns a paragraph that tells an agent where installed code lies, or "".
func (b *Box) Directions() string {
	if b.sourceNotes == nil {
		return b.pythonNote
	}
	return "\n\nWith the shell and the file tools you can also read these sources, as far as the repository declared them before the change. " +
		"A glob finds a version's folder.\n- " + strings.Join(b.sourceNotes, "\n- ")
}

func (p *planner) showSources(what, top, pattern string) (folders []string) {
	for _, name := range glob(top, pattern) {
		if folder := p.resolve(filepath.Join(top, name)); p.mayShow(folder) && p.show(folder, readable) {
			folders, p.sourceNotes = append(folders, folder), append(p.sourceNotes, what+": "+folder)
		}
	}
	return folders
}

// lendSources makes part of an installed folder beside a manifest readable, by its usual path in the checkout.
func (p *planner) lendSources(manifest, part string) []source {
	rel := filepath.Join(filepath.Dir(manifest), part)
	folder := filepath.Join(p.spec.Repository, rel)
	if !isKind(folder, os.ModeDir) || p.resolve(folder) != folder || exists(p.Checkout, rel) {
		return nil
	}
	path := folder
	if p.Level == Full { // The checkout covers the repository.
		path = filepath.Join(p.Scratch, "lent", rel)
	}
	if p.standIns[filepath.Join(p.Dir, rel)] == "" {
		p.Mounts = append(p.Mounts, mount{path, folder, readable})
	}
	p.installed, p.standIns[filepath.Join(p.Dir, rel)] = append(p.installed, path), path
	if note := "Installed packages: " + part + ", beside the manifest; a listing does not show its folder, so name it"; !slices.Contains(p.sourceNotes, note) {
		p.sourceNotes = append(p.sourceNotes, note)
	}
	return []source{{manifest, path, nil}}
}

func requiredModules(goMod string) (folders []string) {
	capital := regexp.MustCompile(`[A-Z]`)
	for _, match := range regexp.MustCompile(`(?m)(?:^\s*|require\s+|=>\s*)"?(\w[\w.~/-]*)"?[ \t]+(v\d[\w.+-]*)`).FindAllStringSubmatch(goMod, -1) {
		folders = append(folders, strings.ToLower(capital.ReplaceAllString(match[1]+"@"+match[2], "!$0")))
	}
	return folders
}

func lockedCrates(lock string) (folders []string) {
	for _, match := range regexp.MustCompile(`name = "([\w-]+)"\s+version = "([\w.+-]+)"\s+source = `).FindAllStringSubmatch(lock, -1) {
		folders = append(folders, match[1]+"-"+match[2])
	}
	return folders
}

// declared returns the folders that a reviewer may read beside the checkout, given the base's manifests.
func declared(sources []source, read func() map[string][]byte) (folders []string) {
	if sources == nil {
		return nil
	}
	manifests := read()
	for _, s := range sources {
		if text, ok := manifests[s.manifest]; ok && s.parts == nil {
			folders = append(folders, s.folder)
		} else if ok {
			for _, pattern := range s.parts(string(text)) {
				for _, name := range glob(s.folder, pattern) {
					folders = append(folders, filepath.Join(s.folder, name))
				}
			}
		}
	}
	return folders
}
