package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func script(text string) string { return "#!/bin/sh\n" + text + "\n" }

func TestAFolderOnPathShowsItsProgramsAndNoSecretNearby(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		secrets := []string{
			"home/secret", "home/.npmrc", "home/bin/.env", "home/lib/notes", "home/.cargo/credentials.toml",
			"home/.local/share/opencode/auth.json", "home/other/config.yml", "home/other/.env",
			"home/node/etc/npmrc", "home/node/.env", "home/.local/share/pipx/token",
		}
		for _, rel := range secrets {
			w.write(rel, canary)
		}
		w.write("home/bin/own", script("echo own"))
		w.link("home/bin/notes", "../secret")
		w.write("home/.cargo/bin/crate", script("echo crate"))
		w.write("home/other/bin/other", script(`cat "$(dirname "$0")/../lib/text"`))
		w.write("home/other/lib/text", "other\n")
		w.write("home/node/bin/installed", script(`cat "$(dirname "$0")/../share/text"`))
		w.write("home/node/share/text", "installed\n")
		w.write("home/node/include/node/node.h", "")
		w.write("home/.local/share/pipx/venvs/a/pyvenv.cfg", "linked\n")
		w.link("home/.local/bin/linked", w.write("home/.local/share/pipx/venvs/a/bin/linked", script(`cat "$(dirname "$(realpath "$0")")/../pyvenv.cfg"`)))
		for _, dir := range []string{"", "/bin", "/.cargo/bin", "/.local", "/.local/bin", "/other/bin", "/node/bin", "/..", "/missing"} {
			w.addToPath(w.home + dir)
		}
		w.addToPath("/", "/tmp")
		w.start()
		w.works("own && crate && other && installed && linked", "own\ncrate\nother\ninstalled\nlinked")
		w.hides(append(secrets, "home/bin/notes")...)
		w.fails(`touch "$TOP/home/bin/new"`)
	})
}

func TestAProgramOfANodePackageGetsThatPackageAlone(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		const modules = "home/tools/node_modules/"
		secrets := []string{"home/tools/.npmrc", modules + "other/index.js", modules + "@scope/other/index.js", modules + "plain/.env", modules + "plain/.npmrc"}
		for _, rel := range secrets {
			w.write(rel, canary)
		}
		for _, name := range []string{"plain", "@scope/scoped"} {
			w.write(modules+name+"/package.json", "{}")
			w.write(modules+name+"/dist/text", name+"\n")
			w.write(modules+name+"/bin/start", script(`cat "$TOP/`+modules+name+`/dist/text"`))
			w.link(modules+".bin/"+filepath.Base(name), "../"+name+"/bin/start")
		}
		w.addToPath(w.top + "/" + modules + ".bin")
		w.start()
		w.works("plain && scoped", "plain\n@scope/scoped")
		w.hides(secrets...)
	})
}

func TestVersionManagersUnderTheHomeFolderWork(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.write("home/.pyenv/shims/snake", script(`exec "$PYENV_ROOT/versions/3/bin/snake"`))
		w.write("home/.pyenv/versions/3/bin/snake", script("echo pyenv"))
		w.write("home/.nvm/versions/node/v1/bin/knot", script("cat ~/.nvm/alias/default"))
		w.write("home/.nvm/alias/default", "nvm\n")
		w.write("data/mise/installs/a/tool", script("echo mise"))
		w.write("data/mise/shims/shim", script("exec ~/.local/share/mise/installs/a/tool"))
		w.link("linked-home", w.home)
		w.Env = w.Env.With("XDG_DATA_HOME="+w.top+"/data", "HOME="+w.top+"/linked-home")
		w.addToPath(w.top+"/linked-home/.pyenv/shims", w.home+"/.nvm/versions/node/v1/bin", w.top+"/data/mise/shims")
		w.start()
		w.works("snake && knot && shim", "pyenv\nnvm\nmise")
	})
}

func TestAFolderOnPathInTheRepositoryIsTheCheckouts(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.write("home/project/bin/task", script("echo user"))
		w.write("home/project/bin/private", canary)
		w.write("run/work/bin/task", script("echo checkout"))
		w.addToPath(w.Repository + "/bin")
		w.start()
		w.works("task", "checkout")
		if w.Level != None {
			w.hides("home/project/bin/private")
		}
	})
}

func TestTheCheckoutCoversNothingThatOpenCodeNeeds(t *testing.T) {
	for name, arrange := range map[string]func(*world){
		"the home":    func(w *world) { w.Repository = w.home },
		"its data":    func(w *world) { w.Env = w.Env.With("XDG_DATA_HOME=" + w.Repository + "/data") },
		"its program": func(w *world) { w.AgentNeeds = []string{w.Repository + "/node_modules/.bin/opencode"} },
		"a link to its config": func(w *world) {
			w.link("home/.config/opencode/opencode.json", w.write("home/project/opencode.json", "{}"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, Full)
			w.write("home/.cargo/bin/crate", script("echo crate"))
			w.addToPath(w.home + "/.cargo/bin")
			arrange(w)
			w.start()
			w.works("pwd; cat file; crate", w.Checkout+"\ntextcrate")
			w.hides("home/secret", "home/project/.env")
			if _, out := w.agent(`cat file "$TOP/home/project/.env"`); out != "text"+canary {
				t.Errorf("OpenCode saw %q, want the checkout and the user's files", out)
			}
		})
	}
}

func TestReadablePathsAreShownLessOpenCodesKeys(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		w.write("home/.local/share/opencode/auth.json", canary)
		w.write("home/.local/share/fonts/list", "fonts\n")
		w.write("home/project/data/big", "data\n")
		w.write("odd, name: a\\b/file", "odd\n")
		w.Readable = append(w.Readable, w.home+"/.local/share", w.write("home/.toolrc", "rc\n"), w.Repository+"/data", w.top+"/odd, name: a\\b", w.top+"/missing")
		w.start()
		w.works(`cat ~/.local/share/fonts/list ~/.toolrc "$TOP/home/project/data/big" "$TOP"/'odd, name: a\b/file'`, "fonts\nrc\ndata\nodd")
		w.hides("home/.local/share/opencode/auth.json", "home/secret")

		w.Readable = append(w.Readable[:1], w.home)
		w.start()
		w.works(`cat "$TOP/home/secret" && touch ~/private`, canary)
		w.hides("home/.local/share/opencode/auth.json", "home/project/.env")
	})
}

func TestOnlyDependencyFoldersAreLentAndWithoutEnvFiles(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		secrets := []string{"home/project/node_modules/a/b/.env", "home/project/env/prod.env", "home/project/env/id_rsa", "home/project/secrets/key", "home/project/dist/old"}
		for _, rel := range secrets {
			w.write(rel, canary)
		}
		w.write("home/project/node_modules/a/b/.env.example", "sample\n")
		w.write("home/project/node_modules/a/kept.env", "exempt\n")
		w.write("home/project/env/cacert.pem", "-----BEGIN CERTIFICATE-----\n")
		w.write("home/project/env/tests/a.key", "test key\n")
		w.write("home/project/env/pyvenv.cfg", "venv\n")
		w.link("home/project/vendor", w.home)
		w.IgnoredDirs, w.Exempt = []string{"node_modules/", "env", "secrets", "dist", "vendor"}, []string{"kept.env"}
		w.start()
		w.works(`cd "$TOP/home/project" && cat node_modules/a/b/.env.example node_modules/a/kept.env env/cacert.pem env/tests/a.key env/pyvenv.cfg`,
			"sample\nexempt\n-----BEGIN CERTIFICATE-----\ntest key\nvenv")
		w.hides(append(secrets, "home/project/vendor/secret")...)
		if _, out := w.agent("cat node_modules/a/b/.env env/prod.env"); strings.Contains(out, canary) {
			w.Error("OpenCode read an env file in a lent folder")
		}
		must(w, w.box.Close())
		for dir, want := range map[string]int{w.Checkout: 1, w.top + "/run": 1} {
			if entries, _ := os.ReadDir(dir); len(entries) != want {
				w.Errorf("%s holds %v after Close", dir, entries)
			}
		}
	})
}

func TestLayersAreCopyOnWriteAndFreshInEachBox(t *testing.T) {
	w := newWorld(t, Full)
	w.write("home/project/node_modules/a/index.js", "lent")
	w.write("home/.cache/go-build/entry", "warm")
	w.IgnoredDirs = []string{"node_modules"}
	w.start()
	if exit, out := w.through(w.box.Setup, `rm -r node_modules/a && mkdir node_modules/a && echo set up >node_modules/a/index.js`); exit != 0 {
		t.Fatal(out)
	}
	w.works(`echo spoilt >"$GOCACHE/entry" && cat node_modules/a/index.js`, "set up")
	if _, out := w.agent("cat node_modules/a/index.js"); out != "set up" {
		t.Errorf("OpenCode saw %q", out)
	}
	w.start()
	w.works(`cat node_modules/a/index.js ~/.cache/go-build/entry`, "lentwarm")
}

func TestALinkLeftInTheCheckoutDoesNotSteerTheNextBox(t *testing.T) {
	w := newWorld(t, Full)
	w.write("home/project/a/node_modules/lent", "")
	w.write("home/project/node_modules/lent", "")
	w.write("outside/keep", "")
	w.link("run/work/a", w.top+"/outside")
	w.link("run/work/node_modules", w.top+"/outside")
	w.IgnoredDirs = []string{"a/node_modules", "node_modules"}
	w.start()
	w.fails("ls a/", "ls node_modules/")
	if entries, _ := os.ReadDir(w.top + "/outside"); len(entries) != 1 {
		t.Errorf("the link's target now holds %v", entries)
	}
}

func TestSetupFindsTheUsersRegistryWithoutItsToken(t *testing.T) {
	w := newWorld(t, None)
	w.write("home/.npmrc", "registry = http://127.0.0.1:1/\r\n//127.0.0.1:1/:_authToken="+canary+"\r\n")
	w.write("home/.config/go/env", "GOPROXY=file\nGOFLAGS=-a=b\nGOPATH="+w.top+"/go\n")
	w.write("go/pkg/mod/keep", "")
	w.Env = w.Env.With("GOPROXY=variable")
	w.start()
	_, out := w.through(w.box.Setup, `echo "$npm_config_registry $GOPROXY $GOFLAGS $GOMODCACHE"; env`)
	if !strings.HasPrefix(out, "http://127.0.0.1:1/ variable -a=b "+w.top+"/go/pkg/mod\n") || strings.Contains(out, canary) {
		t.Errorf("the set-up command got:\n%s", out)
	}
}

func TestTheRunsFolderCanLieInAReadableHome(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		w.write("home/.cache/run/work/file", "text")
		w.Checkout, w.Scratch = w.home+"/.cache/run/work", w.home+"/.cache/run/scratch"
		for _, readable := range [][]string{nil, {w.home}} {
			w.Readable = readable
			w.start()
			w.works(`touch new ~/new "$TMPDIR/new" && cat file`, "text")
			w.hides("home/project/.env")
		}
	})
}

func TestLentFoldersCanBeMovedAndRemoved(t *testing.T) {
	w := newWorld(t, Full)
	w.write("home/project/node_modules/a/deep/index.js", "lent")
	w.write("home/project/node_modules/a/.env", canary)
	w.link("home/project/node_modules/a/link", "deep/index.js")
	w.write("home/project/vendor/kept", "vendored")
	w.IgnoredDirs = []string{"node_modules", "vendor"}
	w.start()
	w.works(`cd node_modules && "$TOOL" rename a b && "$TOOL" rename b c && cat c/link && echo "<$(ls -A . c | xargs)>"`, "lent<.: c c: deep link>")
	w.fails("rmdir node_modules")
	w.works("rm -r node_modules && mkdir node_modules && echo new >node_modules/file && mv vendor old && cat old/kept && ! test -e vendor", "vendored")
	if _, out := w.agent("cat node_modules/file"); out != "new" || w.read("home/project/node_modules/a/deep/index.js") != "lent" || !exists(w.Repository+"/vendor/kept") {
		t.Errorf("OpenCode saw %q, or the user's folders have changed", out)
	}
}

func TestHomebrewShowsTheSettingsOfGitAndOpenSSLAlone(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		w.write("brew/Cellar/git/2/bin/brewed", script(`cd "$TOP/brew/etc" && cat gitconfig openssl@3/openssl.cnf`))
		w.link("brew/bin/brewed", "../Cellar/git/2/bin/brewed")
		w.write("brew/etc/gitconfig", "git\n")
		w.write("brew/etc/openssl@3/openssl.cnf", "openssl\n")
		secrets := []string{"brew/etc/my.cnf", "brew/etc/openssl@3/private/key", "brew/var/db"}
		for _, rel := range secrets {
			w.write(rel, canary)
		}
		w.write("home/.cache/puppeteer/chrome/version", "browser")
		w.addToPath(w.top + "/brew/bin")
		w.start()
		w.works("brewed && cat ~/.cache/puppeteer/chrome/version", "git\nopenssl\nbrowser")
		w.hides(secrets...)
	})
}

func TestOnlyAPnpmStoreIsLentForWhatNodeModulesNames(t *testing.T) {
	w := newWorld(t, Full)
	w.write("store/v10/files/0a/package", "stored")
	w.write("home/.ssh/key", canary)
	w.IgnoredDirs = []string{"node_modules"}
	w.write("home/project/node_modules/.modules.yaml", "layoutVersion: 5\nstoreDir: "+w.top+"/store/v10\r\n")
	w.start()
	w.works(`cd "$npm_config_store_dir/v10" && touch new && cat files/0a/package`, "stored")
	w.write("home/project/web/node_modules/.modules.yaml", "storeDir: "+w.top+"/store/v10\n")
	w.IgnoredDirs = []string{"web/node_modules"}
	w.start()
	w.works(`cat "$npm_config_store_dir/v10/files/0a/package"`, "stored")
	w.IgnoredDirs = []string{"node_modules"}
	w.write("home/project/node_modules/.modules.yaml", `{"storeDir": "`+w.home+`/.ssh",`+"\n}")
	w.start()
	w.hides("home/.ssh/key")
	w.works(`mkdir "$npm_config_store_dir"`, "")
}

func TestBelowFullTheCheckoutHasCopiesWithNoSecretAndNoLinkOut(t *testing.T) {
	atLevels(t, []Level{Reduced, None}, func(w *world) {
		w.write("home/project/node_modules/a/index.js", "lent")
		w.write("home/project/node_modules/a/.env", canary)
		w.write("home/project/vendor/kept", "vendored")
		w.link("home/project/node_modules/absolute", w.Repository+"/file")
		w.link("home/project/node_modules/linked", "../../library")
		w.link("home/project/vendor/out", w.home+"/secret")
		w.link("home/project/vendor/round", "../node_modules/linked/../secret")
		w.Readable = append(w.Readable, filepath.Dir(w.write("home/library/index.js", "library")))
		w.IgnoredDirs = []string{"node_modules", "vendor"}
		w.start()
		must(w, refuseLinksOut(w.Checkout))
		w.works(`cat node_modules/a/index.js node_modules/absolute vendor/kept ../node_modules/linked/index.js`, "lenttextvendoredlibrary")
		w.fails("cat node_modules/a/.env", "cat vendor/out", "cat vendor/round")
		w.works(`echo changed >node_modules/a/index.js && "$TOOL" rename node_modules/a node_modules/b && rm -r vendor`, "")
		must(w, w.box.Close())
		if w.read("home/project/node_modules/a/index.js") != "lent" || !exists(w.Repository+"/vendor/kept") || exists(w.Checkout+"/node_modules") || exists(w.top+"/run/node_modules") {
			w.Error("the user's folders have changed, or their copies are left")
		}
	})
}

func TestARefusedPathIsToldWhereToWrite(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		w.Readable = append(w.Readable, filepath.Dir(w.write("shown/file", "")))
		w.start()
		w.works(`/bin/sh -c 'echo >"$TOP/shown/new"' 2>&1; true`, "$TMPDIR, which is "+w.box.Temp)
		if w.Level == Reduced {
			w.works(`! mktemp -p "$TOP"`, "$TMPDIR, which is "+w.box.Temp)
		}
		if _, out := w.through(w.box.Run, `/bin/sh -c "$PWD/file"; echo Permission denied`); strings.Contains(out, "seconder:") {
			w.Errorf("a failure that is not the sandbox's got a note: %s", out)
		}
	})
}

func TestTheNextBoxTakesACopyOverWithNothingThatACommandDidToIt(t *testing.T) {
	w := newWorld(t, Reduced)
	for _, name := range []string{"kept", "edited", "gone", "mode", "upgraded", "dropped", "linked", "a/same", "b/same", "locked/in", "replaced/in", "shown.env"} {
		w.write("home/project/node_modules/"+name, name+" ")
	}
	w.link("home/project/node_modules/link", "kept")
	w.IgnoredDirs, w.Spare, w.Exempt = []string{"node_modules"}, w.top+"/run/spare", []string{"shown.env"}
	time.Sleep(2 * clockTick)
	w.start()
	kept := stampOf(w.Checkout + "/node_modules/kept")
	w.works(`cd node_modules && touch -r edited ../time && printf 'EDITED ' >edited && touch -r ../time edited && rm -r gone replaced && chmod 700 mode &&
		mv a c && mv b a && mv c b && ln -sf kept linked && ln -sfn a link && ln -s a replaced && touch added locked/added && chmod 0 locked`, "")
	w.write("home/project/node_modules/upgraded", "UPGRADED ")
	must(t, os.Remove(w.Repository+"/node_modules/dropped"))
	w.Exempt = nil
	w.start()
	w.works(`cd node_modules && echo "<$(cat * a/* b/* locked/* replaced/* 2>/dev/null)$(find . -type f -perm -100)>"`,
		"<edited gone kept kept linked mode UPGRADED a/same b/same locked/in replaced/in >")
	if stampOf(w.Checkout+"/node_modules/kept") != kept {
		t.Error("a file that nobody touched was copied again")
	}

	w.works("mv node_modules moved && ln -s moved node_modules && echo >moved/kept", "")
	w.start()
	w.works("test ! -L node_modules && cat node_modules/kept", "kept")
}
