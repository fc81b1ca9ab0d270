package sandbox

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"seconder/internal/environ/need"
	"seconder/internal/npm"
	"seconder/runner/internal/egress"
)

// project writes files into both the repository and the checkout, and puts this machine's programs on PATH.
func (w *world) project(files map[string]string, programs ...string) {
	w.Helper()
	for name, text := range files {
		w.write("home/project/"+name, text)
		w.write("run/work/"+name, text)
	}
	for _, name := range programs {
		w.addToPath(filepath.Dir(need.Program(w, name)))
	}
}

// onHost runs a line as the user would, in their repository.
func (w *world) onHost(line string) {
	w.Helper()
	cmd := exec.Command("sh", "-ec", line)
	cmd.Dir, cmd.Env = w.Repository, w.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.Fatalf("%s: %v\n%s", line, err, out)
	}
}

func TestRealWorkGo(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.project(map[string]string{
			"go.mod": "module m\n", "m.go": "package m\n\nfunc One() int { return 1 }\n",
			"m_test.go": "package m\n\nimport \"testing\"\n\nfunc TestOne(t *testing.T) { t.TempDir(); _ = 1 / One() }\n",
		}, "go")
		cache, err := exec.Command("go", "env", "GOCACHE").Output()
		must(w, err)
		w.Env = w.Env.With("GOCACHE=" + strings.TrimSpace(string(cache)))
		if w.Level == Reduced { // Its cache is cold, and the testing package would take half a minute.
			w.start()
			w.works("go build -v .", "m")
			return
		}
		w.onHost("go test .")
		w.start()
		w.works(`go list -f '{{.Stale}}' runtime && go test -count=1 .`, "false\nok")
	})
}

func TestRealWorkNpm(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.project(map[string]string{
			"package.json": `{"scripts": {"test": "check && node test.mjs"}}`,
			"test.mjs":     `import word from "word"; console.log(word)`,
		}, "node", "npm")
		w.write("home/project/node_modules/word/index.js", `module.exports = "imported"`)
		w.write("home/project/node_modules/word/cli.js", "#!/usr/bin/env node\nconsole.log('checked')")
		w.link("home/project/node_modules/.bin/check", "../word/cli.js")
		w.IgnoredDirs = []string{"node_modules"}
		w.start()
		w.works("npm test", "checked\nimported")
		w.works(`PATH="$PWD/node_modules/.bin:$PATH" check`, "checked") // as pnpm starts a script

		w.write("home/project/own/index.js", `console.log("repository")`)
		w.write("run/work/own/index.js", `console.log("checkout")`)
		w.link("home/project/node_modules/@space/own", "../../own")
		w.start()
		w.works(`node -e 'require("@space/own")' && ./node_modules/.bin/check`, "checkout\nchecked")
	})
}

func TestRealWorkPnpmWorkspace(t *testing.T) {
	modules, err := npm.Install(t.Context(), os.Environ(), "pnpm@10.34.11")
	if err != nil {
		need.Missing(t, err.Error())
	}
	atLevels(t, confining, func(w *world) {
		w.project(map[string]string{
			"package.json": `{"private": true}`, "pnpm-workspace.yaml": "packages: [packages/*]\n",
			"packages/app/package.json": `{"name": "app", "scripts": {"test": "check"}, "dependencies": {"own": "workspace:*", "word": "file:../../word.tgz"}}`,
			"packages/own/package.json": `{"name": "own", "version": "1.0.0"}`, "packages/own/index.js": `console.log("repository")`,
		}, "node")
		w.write("home/package/package.json", `{"name": "word", "version": "1.2.3", "bin": {"check": "cli.js"}}`)
		w.write("home/package/cli.js", "#!/usr/bin/env node\nrequire('own')") // It does not declare it, and finds it through NODE_PATH.
		w.addToPath(modules + "/.bin")
		w.onHost(`tar czf word.tgz -C ~ package; pnpm install --offline; cp word.tgz pnpm-lock.yaml ../../run/work`)
		w.write("run/work/packages/own/index.js", `console.log("checkout")`)
		w.IgnoredDirs = []string{"node_modules", "packages/app/node_modules"}
		w.start()
		w.works(`pnpm ls -r --depth 0`, "word@1.2.3")
		w.works(`pnpm install --frozen-lockfile --offline && pnpm -r test`, "checkout")
		w.works(`cd packages/app && node -e 'require("own")' && ./node_modules/.bin/check`, "checkout\ncheckout")
		w.works(`echo >packages/app/node_modules/word/cli.js && rm -r node_modules/.pnpm`, "")
		w.onHost("pnpm -r test | grep repository")
	})
}

func TestRealWorkPytest(t *testing.T) {
	if exec.Command("/usr/bin/python3", "-c", "import pytest").Run() != nil {
		need.Missing(t, "python3-pytest")
	}
	atLevels(t, allLevels, func(w *world) {
		w.project(map[string]string{"test_it.py": "import installed, own\n\ndef test_it(tmp_path):\n    (tmp_path / 'f').write_text(installed.word + own.word)\n"})
		w.write("home/project/src/own.py", "raise Exception('imported from the repository')")
		w.write("run/work/src/own.py", "word = 'y'")
		w.onHost(`/usr/bin/python3 -m venv --without-pip --system-site-packages .venv
			echo 'word = "x"' >"$(echo .venv/lib/*/site-packages)/installed.py"
			echo "$PWD/src" >"$(echo .venv/lib/*/site-packages)/editable.pth"
			printf '#!%s\nimport pytest\nraise SystemExit(pytest.console_main())\n' "$PWD/.venv/bin/python" >.venv/bin/pytest
			chmod +x .venv/bin/pytest`)
		w.IgnoredDirs = []string{".venv"}
		w.start()
		if w.Level != Full {
			w.works("pytest", "1 passed")
		} else if told := w.box.Directions(); !strings.Contains(told, `".venv/bin/python"`) {
			w.Errorf("the builder is not told of the environment, but %q", told)
		}
		if w.Level != None {
			w.works(". .venv/bin/activate && pytest", "1 passed")
			w.works(".venv/bin/python -m pytest -k 'it or that'", "1 passed")
		}
		must(w, w.box.Close())
		for _, litter := range []string{".venv", "__pycache__", "src/__pycache__"} {
			if exists(filepath.Join(w.Checkout, litter)) {
				w.Errorf("%s is left in the checkout", litter)
			}
		}
	})
}

func TestAnEnvironmentOutsideTheRepositoryImportsTheCheckout(t *testing.T) {
	need.Program(t, "/usr/bin/python3")
	atLevels(t, allLevels, func(w *world) {
		for _, name := range []string{"src/listed.py", "lib/mapped/__init__.py"} {
			w.write("home/project/"+name, "print('repository')")
			w.write("run/work/"+name, "print('checkout')")
		}
		w.onHost(`/usr/bin/python3 -m venv --without-pip ~/env; packages=$(echo ~/env/lib/*/site-packages)
			echo "$PWD/src" >"$packages/listed.pth"
			echo 'import __editable___mapped_finder' >"$packages/mapped.pth"
			printf '%s\n' "MAPPING = {'mapped': '$PWD/lib/mapped'}" \
				"import os, sys; sys.path.append(os.path.dirname(MAPPING['mapped']))" >"$packages/__editable___mapped_finder.py"`)
		w.addToPath(w.home + "/env/bin")
		w.start()
		w.works("python -c 'import listed, mapped'", "checkout\ncheckout")
		// pip list fails on a folder that it cannot list.
		w.works(`python -c 'import os, sys; print([os.listdir(dir) for dir in sys.path if os.path.isdir(dir) and dir.endswith("/src")])'`, "[['listed.py']]")
		w.fails("rm src/listed.py && python -c 'import listed'")
	})
}

func TestRealWorkCargo(t *testing.T) {
	const test = "#[test]\nfn it() { println!(\"WORD\") }\n"
	home, _ := os.UserHomeDir()
	atLevels(t, allLevels, func(w *world) {
		w.project(map[string]string{
			"Cargo.toml": "[package]\nname = \"m\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[lib]\ndoctest = false\n", "src/lib.rs": test,
		}, "cargo", "git")
		w.Env = w.Env.With("RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), home+"/.rustup"))
		// The user's build is of other code, and newer than the checkout. It fetches a dependency, which the checkout has no lock file for.
		w.write("home/project/src/lib.rs", strings.Replace(test, "WORD", "stale", 1))
		w.onHost(`(cargo new -q --lib ~/fetched && cd ~/fetched && git add . && git -c user.name=a -c user.email=a@localhost commit -qm first)
			printf '[dependencies]\nfetched.git = "file://%s"\n' ~/fetched | tee -a ../../run/work/Cargo.toml >>Cargo.toml
			cargo test`)
		w.IgnoredDirs, w.Scratch = []string{"target"}, w.top+"/run/scratch"
		w.write(".cargo/config.toml", "") // above the run's folder, as the user's is
		w.start()
		if w.Level == Full {
			w.works("ls target", "debug")
		}
		w.works("cargo test -- --nocapture && ls target/debug && cargo clean && ! test -e target", "WORD")
	})
}

func TestRealWorkGit(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.project(map[string]string{"file": "text"}, "git")
		// A git folder of the run's, which borrows the user's objects through a link and keeps the index apart.
		w.onHost(`git init -q; git add file; git -c user.name=a -c user.email=a@localhost commit -qm first; head=$(git rev-parse HEAD)
			cd ../../run; mkdir stage; ln -s "$OLDPWD/.git/objects" history
			git init -q --separate-git-dir git work; mv git/objects stage; ln -s ../stage/objects ../stage/index git
			echo "$PWD/history" >stage/objects/info/alternates; git -C work reset -q "$head"`)
		w.GitReadable, w.GitWritable = []string{w.top + "/run/git", w.top + "/run/history"}, []string{w.top + "/run/stage"}
		w.start()
		w.works("echo more >>file && echo new >new && git status --short && git diff --stat && git add . && git status --short && git log --format=%s",
			"M  file\nA  new\nfirst")
		w.works(`cd "$TMPDIR" && git init -q own && cd own && git commit -q --allow-empty -m made && git log --format=%s`, "made")
		for _, setUp := range []func(context.Context, Call) (int, error){w.box.Setup, w.box.SetupAgain} {
			line := `git config --local core.hooksPath x && echo >"$(git rev-parse --git-dir)/hooks/pre-commit" && git log --format=%s`
			if exit, out := w.through(setUp, line); exit != 0 || out != "first" {
				w.Errorf("the set-up command ended with %d: %s", exit, out)
			}
		}
		w.works("! git config core.hooksPath && git rev-parse --git-dir", w.top+"/run/git")
		if w.Level == None {
			return
		}
		w.fails("git -c user.name=a -c user.email=a@localhost commit -qm second", "git branch other", "git config core.pager x", `touch "$TOP/run/history/new"`)
		// Package opencode gives OpenCode's git no repository, since a command can make one of its own.
		if _, out := w.through(w.box.Agent, `echo "$GIT_DIR"`, w.Env.With("GIT_DIR="+os.DevNull)...); out != os.DevNull {
			w.Errorf("OpenCode's git goes by %s", out)
		}
	})
}

func TestRealWorkPythonPool(t *testing.T) {
	need.Program(t, "/usr/bin/python3")
	host, err := os.CreateTemp("/dev/shm", "canary")
	must(t, err)
	defer os.Remove(host.Name())
	atLevels(t, confining, func(w *world) {
		w.write("run/work/pool.py", `import multiprocessing, multiprocessing.shared_memory as memory, sys
if __name__ == "__main__":
    for method in "fork", "spawn", "forkserver":
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(abs, [-1]), end="")
    memory.SharedMemory(create=True, size=1).unlink()
    try:
        memory.SharedMemory(sys.argv[1])
    except FileNotFoundError:
        print("private")`)
		w.start()
		w.works("/usr/bin/python3 pool.py "+filepath.Base(host.Name()), "[1][1][1]private")
		w.fails("cat "+host.Name(), "unlink "+host.Name())
	})
}

func TestRealWorkJava(t *testing.T) {
	w := newWorld(t, Reduced)
	w.project(map[string]string{"T.java": `import java.net.*;
class T { public static void main(String[] args) throws Exception {
	System.out.print(java.io.File.createTempFile("temp", null).delete());
	System.out.print(new Socket("localhost", new ServerSocket(0).getLocalPort()).isConnected());
}}`}, "java")
	w.Scratch += " with a space"
	w.start()
	w.works("java T.java", "truetrue")
}

func TestRealWorkPipInstallsBesideALentEnvironment(t *testing.T) {
	need.Program(t, "/usr/bin/python3")
	w := newWorld(t, Reduced)
	w.onHost(`/usr/bin/python3 -m venv --without-pip .venv; echo 'print("lent")' >"$(echo .venv/lib/*/site-packages)/lent.py"`)
	w.IgnoredDirs = []string{".venv"}
	w.allow(egress.Registries)
	w.start()
	w.works(`echo 'print("added")' >"$(.venv/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/added.py" && python -c 'import lent, added'`, "lent\nadded")
	// To build a package, pip drops the folders that a second reading of the site adds. An old setuptools among the lent ones would otherwise be used.
	w.works(`python -c 'import importlib.util, site, sys, sysconfig
before = len(sys.path)
site.addsitedir(sysconfig.get_path("purelib"), set())
sys.path = [dir for dir in sys.path[:before] if dir not in sys.path[before:]]
print(importlib.util.find_spec("lent"))'`, "None")
}

// The shim does what pyenv's own does after pip install: it reads the hooks, and has another script call pyenv-rehash.
func TestPipSucceedsUnderPyenvAlthoughItsShimsAreReadOnly(t *testing.T) {
	atLevels(t, []Level{Full, Reduced}, func(w *world) {
		w.write("home/.pyenv/libexec/pyenv-rehash", script(`echo >"$PYENV_ROOT/shims/new"`))
		w.write("home/.pyenv/shims/pip", script(`for hook in "$PYENV_HOOK_PATH"/exec/*.bash; do . "$hook"; done
			PATH=$PYENV_ROOT/libexec:$PATH bash -c 'pyenv-rehash && echo installed'`))
		w.start()
		w.works(`bash "$PYENV_ROOT/shims/pip" install`, "installed")
	})
}

func TestRealWorkYarn(t *testing.T) {
	modules, err := npm.Install(t.Context(), os.Environ(), "yarn@1.22.22")
	if err != nil {
		need.Missing(t, err.Error())
	}
	atLevels(t, confining, func(w *world) {
		w.project(map[string]string{"package.json": `{"private": true, "scripts": {"test": "node -p 'os.networkInterfaces().lo[0].address'"}}`}, "node")
		w.write(".npmrc", "token="+canary) // above the checkout, as the user's are
		w.write(".yarnrc", "token "+canary)
		w.addToPath(modules + "/.bin")
		w.start()
		w.works("yarn install --offline && yarn -s test", "127.0.0.1")
	})
}

func TestAProgramThatPipInstallsForTheUserIsOnThePath(t *testing.T) {
	need.Program(t, "/usr/bin/python3")
	atLevels(t, confining, func(w *world) {
		w.start()
		w.works(`bin=$(python3 -m site --user-base)/bin; mkdir -p "$bin" && cp /bin/echo "$bin/installed" && installed runs`, "runs")
	})
}
