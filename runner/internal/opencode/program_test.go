package opencode

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"seconder/internal/environ"
)

// bare is a user with nothing on PATH but what the test puts in ~/bin.
func bare(t *testing.T) *bench {
	home := t.TempDir()
	return &bench{T: t, home: home, env: environ.Vars{"HOME=" + home, "PATH=" + home + "/bin"}}
}

func TestFindTakesTheFirstOpenCodeThatWillDo(t *testing.T) {
	pinned, err := Install(t.Context(), os.Environ(), Pinned)
	b := bare(t)
	b.check(err)
	refused := func(want ...string) {
		t.Helper()
		_, err := Find(t.Context(), b.env)
		if wantError(t, err, want...); errors.Is(err, ErrMissing) == (b.env.Get("SECONDER_OPENCODE") != "") {
			t.Errorf("%v: Install would not help, or would", err)
		}
	}
	refused("opencode is not on PATH", "npm install -g @opencode/cli")
	b.write(b.home+"/bin/opencode", "#!/bin/sh\necho 1.18.4\n")
	refused("OpenCode 1.18.4", "opencode-ai")

	b.check(os.MkdirAll(filepath.Dir(installed(b.env, Pinned)), 0o700))
	b.check(os.Symlink(pinned, installed(b.env, Pinned)))
	program := b.find()
	if program.Version != Pinned {
		t.Errorf("found %s, version %s", program.Path, program.Version)
	}
	if exists(b.home+"/.local") || exists(b.home+"/.config") || exists(b.home+"/.cache/opencode") {
		t.Error("OpenCode has made its folders in the user's home")
	}
	wantError(t, program.CheckRipgrep(), "install ripgrep")
	b.write(b.home+"/bin/rg", "")
	b.check(program.CheckRipgrep())

	b.env = b.env.With("SECONDER_OPENCODE=" + b.home + "/bin/opencode")
	refused("OpenCode 1.18.4", "SECONDER_OPENCODE")
	b.write(b.home+"/bin/opencode", "#!/bin/sh\necho something else\n")
	refused("is not OpenCode")
}

// Every other test installs with the real npm. This one stands in for it to fail half-way.
func TestInstallIsWholeOrAbsentAndHappensOnce(t *testing.T) {
	b := bare(t)
	_, err := Install(t.Context(), b.env, "9.9.9")
	wantError(t, err, "npm is not on PATH")

	npm := "#!/bin/sh\nPATH=/usr/bin:/bin\ndir=$3/node_modules/@opencode/" + nativePackage() + "/bin\nmkdir -p $dir; : >$dir/opencode\n"
	b.write(b.home+"/bin/npm", npm+"echo the line dropped; exit 1\n")
	_, err = Install(t.Context(), b.env, "9.9.9")
	if wantError(t, err, "the line dropped"); exists(installed(b.env, "9.9.9")) {
		t.Error("half an installation is in place")
	}

	b.write(b.home+"/bin/npm", npm+"echo run >>$HOME/runs; sleep 0.1\n")
	var all sync.WaitGroup
	for range 4 {
		all.Go(func() {
			if path, err := Install(t.Context(), b.env, "9.9.9"); err != nil || !exists(path) {
				t.Errorf("got %q, %v", path, err)
			}
		})
	}
	all.Wait()
	if runs, _ := os.ReadFile(b.home + "/runs"); string(runs) != "run\n" {
		t.Errorf("npm ran: %q", runs)
	}
}
