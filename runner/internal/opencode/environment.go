package opencode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2/maybe"

	"seconder/internal/environ"
	"seconder/internal/realpath"
	"seconder/profiles"
)

// grace is how long a program that has ended may keep its pipes open.
const grace = time.Second

// passedOn are the only variables of OpenCode's own that it gets from the user:
// they say where logins and the catalog are, and widen nothing.
var passedOn = []string{
	"OPENCODE_API_KEY", "OPENCODE_GITLAB_AUTH_CLIENT_ID", "OPENCODE_DB", "OPENCODE_DISABLE_CHANNEL_DB",
	"OPENCODE_MODELS_PATH", "OPENCODE_MODELS_URL", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_FREE_MODELS",
}

// configFiles are those in the folder that OpenCode gets in place of the user's, in the order that
// it reads them. Each holds only a reference to a variable, so no key is ever copied to a file.
var configFiles = []string{"opencode.json", "opencode.jsonc", "third.json"}

const emptyCatalog = "no-models.json"

func configVariable(i int) string { return fmt.Sprint("SECONDER_PROVIDER_", i) }

func (p *Program) configFolder() string { return filepath.Join(p.cache, "config") }

func (p *Program) makeConfigFolder() error {
	if err := os.MkdirAll(p.configFolder(), 0o700); err != nil {
		return err
	}
	files := map[string]string{emptyCatalog: "{}"}
	for i, name := range configFiles {
		files[name] = "{env:" + configVariable(i) + "}"
	}
	for name, want := range files {
		file := filepath.Join(p.configFolder(), name)
		if got, _ := os.ReadFile(file); string(got) != want {
			if err := maybe.WriteFile(file, []byte(want), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// settings are the variables that every start gets, whoever the user is.
func (p *Program) settings(dir string) environ.Vars {
	vars := environ.Vars{
		"PWD=" + dir, // OpenCode prefers it to the real working directory.
		"OPENCODE_CONFIG_DIR=" + p.configFolder(), "OPENCODE_CONFIG=" + filepath.Join(p.configFolder(), configFiles[2]),
		"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_CONFIG_PROJECT_DISABLE=1", "OPENCODE_DISABLE_CLAUDE_CODE=1",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_FILEWATCHER=1", "OPENCODE_DISABLE_FFF=1",
		// The optimising compiler of OpenCode's JavaScript engine takes a third of the processor time, and a run is too short to gain from it.
		"BUN_JSC_useDFGJIT=0",
		// OpenCode runs git or hg where it starts, unconfined. Neither may read a configuration that a builder wrote.
		"GIT_DIR=" + os.DevNull, "HGRCSKIPREPO=1",
	}
	for i := range configFiles {
		vars = append(vars, configVariable(i)+"={}")
	}
	return vars
}

// environment is the whole environment of an OpenCode that works in dir.
func (p *Program) environment(dir string, profile []byte, added environ.Vars) environ.Vars {
	// OpenCode is built on Bun, and BUN_ variables can make it run other code.
	env := slices.DeleteFunc(slices.Clone(p.env), func(pair string) bool {
		return strings.HasPrefix(pair, "OPENCODE_") || strings.HasPrefix(pair, "BUN_")
	})
	// The checkout may be mounted at the repository's path. If PATH named a folder in it, OpenCode could run the checkout's rg.
	path := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), func(entry string) bool {
		return !filepath.IsAbs(entry) || realpath.Reaches(dir, entry)
	})
	search := "PATH=" + cmp.Or(strings.Join(path, string(os.PathListSeparator)), os.DevNull) // An empty PATH would mean the working directory.
	return env.With(slices.Concat(p.env.Only(passedOn...), p.settings(dir), added, environ.Vars{search, "OPENCODE_CONFIG_CONTENT=" + string(profile)})...)
}

// notReady is in OpenCode's message when its server did not come up.
const notReady = "before reporting readiness"

// untilReady calls start again while it reports that the server did not come up. That gives up at once on a database
// that another process has locked, as each does for a moment when it ends. The error is a damaged database's.
func (p *Program) untilReady(ctx context.Context, start func() (ready bool)) error {
	const shortest, longest = 50 * time.Millisecond, 2 * time.Second
	for pause := shortest; !start() && pause < longest; pause *= 2 {
		if pause == 2*shortest { // The check reads the whole database, and one failure is common.
			if err := p.damage(ctx); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause + rand.N(pause)):
		}
	}
	return nil
}

// ask runs a command of OpenCode's that calls no model, away from any repository, and returns its output even if it fails.
func (p *Program) ask(ctx context.Context, added environ.Vars, args ...string) (out []byte, err error) {
	damage := p.untilReady(ctx, func() bool {
		out, err = p.askOnce(ctx, added, args)
		return err == nil || !strings.Contains(err.Error()+string(out), notReady)
	})
	return out, cmp.Or(damage, err)
}

// command prepares an OpenCode that runs no agent.
func (p *Program) command(ctx context.Context, added environ.Vars, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.Path, args...)
	command.Dir, command.Env, command.WaitDelay = p.configFolder(), p.environment(p.configFolder(), profiles.Idle(), added), grace
	return command
}

func (p *Program) askOnce(ctx context.Context, added environ.Vars, args []string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("no answer in a minute"))
	defer cancel()
	stdout, err := newSpool(p.cache)
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	var stderr strings.Builder
	command := p.command(ctx, added, args...)
	command.Stdout, command.Stderr = stdout.File, &stderr
	failure := command.Run()
	out, err := io.ReadAll(stdout.reader())
	if failure != nil {
		return out, fmt.Errorf("%s %s: %w%s", p.Path, args[0], cmp.Or(context.Cause(ctx), failure), aside(stderr.String()))
	}
	return out, err
}

// aside quotes another program's message in parentheses, on one line and cut short, for the end of an error.
func aside(text string) string {
	if text = strings.Join(strings.Fields(text), " "); text == "" {
		return ""
	}
	return fmt.Sprintf(" (%.500s)", text)
}
