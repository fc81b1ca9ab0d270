package sandbox

import (
	"path/filepath"
	"strings"
	"testing"

	"seconder/internal/environ/need"
)

// review starts a reviewer's box on a base with these manifests.
func (w *world) review(manifests map[string][]byte) {
	w.ReadOnly, w.BaseManifests = true, func() map[string][]byte { return manifests }
	for name := range manifests {
		w.Manifests = append(w.Manifests, name)
	}
	w.start()
}

// opens checks that a reviewer's command and file tools can read the one file that a glob finds.
func (w *world) opens(glob, want string) {
	w.Helper()
	found := w.box.Glob(w.box.Dir, glob)
	if len(found) != 1 {
		w.Fatalf("%s finds %q; the prompt has:%s", glob, found, w.box.Directions())
	}
	if !filepath.IsAbs(found[0]) {
		found[0] = filepath.Join(w.box.Dir, found[0])
	}
	file, _, err := w.box.ForTool(found[0], false)
	must(w, err)
	w.works("cat "+file, want)
}

func (w *world) keepsClosed(rels ...string) {
	w.Helper()
	for _, rel := range rels {
		if _, err := w.box.Reach(w.write(rel, canary)); err == nil || !strings.Contains(err.Error(), "neither Maven's nor a Python environment's") {
			w.Errorf("%s: got %v, want a refusal that says what is open", rel, err)
		}
	}
}

func TestAReviewerReadsTheLockedCratesAndRustsLibrary(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		const registry = "home/.cargo/registry/src/index-1949cf8c6b5b557f/"
		w.write(registry+"toml-0.9.8+spec-1.1.0/src/lib.rs", "locked")
		w.write("home/.rustup/toolchains/stable/lib/rustlib/src/rust/library/core/src/option.rs", "core")
		w.review(map[string][]byte{"Cargo.toml": nil, "Cargo.lock": []byte("[[package]]\r\nname = \"own\"\r\nversion = \"0.1.0\"\r\n\r\n" +
			"[[package]]\r\nname = \"toml\"\r\nversion = \"0.9.8+spec-1.1.0\"\r\nsource = \"registry+https://example.com/index\"\r\n")})
		w.opens(w.home+"/.cargo/registry/src/*/*/src/lib.rs", "locked")
		w.opens(w.home+"/.rustup/toolchains/*/lib/rustlib/src/rust/library/core/src/option.rs", "core")
		w.keepsClosed(registry+"toml-0.5.0/src/lib.rs", registry+"own-0.1.0/src/lib.rs", "home/.cargo/config.toml", "home/.m2/repository/a/a/1/a-1.pom")
	})
}

func TestAReviewerReadsPythonsLibraryAndTheRepositorysEnvironment(t *testing.T) {
	need.Program(t, "/usr/bin/python3")
	atLevels(t, allLevels, func(w *world) {
		w.onHost(`python3 -m venv --without-pip .venv; echo installed >"$(echo .venv/lib/*/site-packages)/six.py"; python3 -m venv --without-pip ~/env`)
		w.addToPath(w.home + "/env/bin")
		w.review(map[string][]byte{"pyproject.toml": nil})
		w.opens(".venv/lib/*/site-packages/six.py", "installed")
		w.opens("/usr/lib/python3.*/json/decoder.py", "class JSONDecoder")
		w.keepsClosed("home/env/lib/python3/site-packages/other.py")

		w.addToPath(filepath.Dir(w.write("home/.pyenv/shims/python3", script(""))))
		w.write("home/.pyenv/versions/3.12.0/lib/python3.12/site.py", "behind a shim")
		w.review(map[string][]byte{"pyproject.toml": nil})
		w.opens(w.home+"/.pyenv/versions/*/lib/*/site.py", "behind a shim")
		w.keepsClosed("home/.pyenv/versions/3.12.0/lib/python3.12/site-packages/other.py")
	})
}
