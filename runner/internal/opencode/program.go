// Package opencode runs the OpenCode program: it finds it, checks a model, takes
// a turn, and reads its events. Call Find, then Model, then Run. The
// configuration that limits a role is made by package profiles.
//
// Of the user's set-up, OpenCode gets the chosen provider and the logins, and
// nothing else. What an administrator puts in OpenCode's system folder still
// applies. This package confines nothing: Turn.Launch does.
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
	"strings"
	"time"

	"seconder/internal/environ"
	"seconder/internal/secret"
	"seconder/profiles"
)

// Program is an installed OpenCode, with the environment of its user. It is safe for concurrent use.
type Program struct {
	Path    string
	Version string
	Dir     string         // the user's working folder, if known; errors use it to name a project's opencode.json
	Masker  *secret.Masker // masks each prompt and all that comes back; Model tells it of the provider's keys

	env   environ.Vars
	cache string // seconder's folder for what it has learnt about OpenCode
	stamp string // changes when the program does
}

// ErrMissing is in Find's error when Install would mend it.
var ErrMissing = errors.New("install OpenCode 2 with `npm install -g @opencode/cli`, or run `seconder demo`, which fetches a copy of its own")

// Find returns the OpenCode that $SECONDER_OPENCODE names, or else the first
// that will do of those on PATH and the one that Install has installed.
func Find(ctx context.Context, env environ.Vars) (*Program, error) {
	if named := env.Get("SECONDER_OPENCODE"); named != "" {
		program, err := open(ctx, env, named)
		if err != nil {
			return nil, fmt.Errorf("%w; set SECONDER_OPENCODE to the path of OpenCode 2, or unset it", err)
		}
		return program, nil
	}
	var refusal error
	for _, path := range []string{env.LookPath("opencode"), env.LookPath("opencode2"), installed(env, Pinned)} {
		if _, err := os.Stat(path); err != nil {
			continue
		}
		program, err := open(ctx, env, path)
		if err == nil {
			return program, nil
		}
		if refusal == nil {
			refusal = err
		}
	}
	if refusal == nil {
		refusal = errors.New("opencode is not on PATH")
	}
	return nil, fmt.Errorf("%w; %w", refusal, ErrMissing)
}

func open(ctx context.Context, env environ.Vars, path string) (*Program, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("find OpenCode: %w", err)
	}
	p := &Program{
		Path: path, Masker: secret.NewMasker(env), env: env, cache: filepath.Join(env.CacheHome(), "seconder", "opencode"),
		stamp: fmt.Sprint(path, info.Size(), info.ModTime().UnixNano()),
	}
	if err := p.makeConfigFolder(); err != nil {
		return nil, fmt.Errorf("%w (XDG_CACHE_HOME chooses another cache folder)", err)
	}
	_, printed, err := p.remember(briefly, func() ([]byte, error) { return p.askVersion(ctx) }, "version")
	if err != nil {
		return nil, err
	}
	p.Version = strings.TrimPrefix(strings.TrimSpace(string(printed)), "opencode v")
	var major, minor int
	if _, err := fmt.Sscanf(p.Version, "%d.%d", &major, &minor); err != nil {
		return nil, fmt.Errorf("%s is not OpenCode: its version is %.60q", path, p.Version)
	}
	switch {
	case major < 2:
		return nil, fmt.Errorf("%s is OpenCode %s (npm's opencode-ai), and 1.x cannot run standalone", path, p.Version)
	case major == 2 && minor < 1:
		return nil, fmt.Errorf("%s is OpenCode %s, and seconder needs 2.1 or later", path, p.Version)
	}
	return p, nil
}

// askVersion gives OpenCode a scratch home: even --version creates its folders and a log.
func (p *Program) askVersion(ctx context.Context) ([]byte, error) {
	scratch, err := os.MkdirTemp(p.cache, "home-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	elsewhere := environ.Vars{"XDG_CONFIG_HOME=" + scratch, "XDG_DATA_HOME=" + scratch, "XDG_CACHE_HOME=" + scratch, "XDG_STATE_HOME=" + scratch}
	if out, err := p.ask(ctx, elsewhere, "--version"); err == nil {
		return out, nil
	}
	return p.ask(ctx, nil, "--version") // The shim of a version manager needs the real folders.
}

// CheckRipgrep reports an error if OpenCode's grep and glob tools would have to download their program.
func (p *Program) CheckRipgrep() error {
	downloaded := environ.Vars{"PATH=" + filepath.Join(p.env.CacheHome(), "opencode", "bin")}
	if p.env.LookPath("rg") == "" && downloaded.LookPath("rg") == "" {
		return errors.New("rg is not on PATH, and OpenCode searches files with it; install ripgrep")
	}
	return nil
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

// command prepares an OpenCode that runs no agent. It gets a second to exit, and to close its pipes.
func (p *Program) command(ctx context.Context, added environ.Vars, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, p.Path, args...)
	command.Dir, command.Env, command.WaitDelay = p.configFolder(), p.environment(p.configFolder(), profiles.Idle(), added), time.Second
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
