package policy

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"seconder/gate/environ"
)

// The modes of a Strict policy.
const (
	Off     = "off"
	Shadow  = "shadow"
	Enforce = "enforce"
)

// Strict is the policy of the strict role, from auto-mode-gate.json files.
type Strict struct {
	Host    string // opencode, pi or ""
	Mode    string
	Shell   string // bash, powershell or cmd; with none, nothing is allowed
	Trusted []string
	LogPath string

	Judge             bool
	Provider, ModelID string
	JudgeTimeout      time.Duration

	settings settings
}

const (
	strictName = "auto-mode-gate.json"
	maxTrusted = 256

	modeKey         = "mode"
	trustedKey      = "trustedExecutablePaths"
	judgeKey        = "permissionJudge.enabled"
	judgeModelKey   = "permissionJudge.model"
	judgeTimeoutKey = "permissionJudge.timeoutMs"
)

// StrictFile returns the path of the global auto-mode-gate.json of opencode or pi. The file may be absent.
func StrictFile(env environ.Vars, host string) (string, error) {
	variable, fallback := "OPENCODE_CONFIG_DIR", ".config/opencode"
	if host == "pi" {
		variable, fallback = "PI_CODING_AGENT_DIR", ".pi/agent"
	}
	root := env.Get(variable)
	if strings.TrimSpace(root) == "" {
		if !filepath.IsAbs(env.Home()) {
			return "", fmt.Errorf("cannot find %s: neither HOME nor %s is an absolute path", strictName, variable)
		}
		return filepath.Join(env.Home(), fallback, strictName), nil
	}
	// Cleaned, because Lstat follows a link whose name ends in a slash.
	if info, err := os.Lstat(filepath.Clean(root)); err != nil || !info.IsDir() || !filepath.IsAbs(root) {
		return "", fmt.Errorf("cannot find %s: %s is %q, but must be the absolute path of an existing folder, not a link", strictName, variable, root)
	}
	return filepath.Join(root, strictName), nil
}

// LoadStrict reads a host's global file, or file in its place, and then the
// host's file in each project folder. With no host it reads only file.
func LoadStrict(env environ.Vars, host, file string, projects ...string) (*Strict, error) {
	if Embedded() {
		return nil, errors.New("this binary holds its policy, and does not read the strict role's " + strictName)
	}
	s := &Strict{Host: host}
	s.settings = settings{
		bind(modeKey, &s.Mode, Enforce, oneOf(Off, Shadow, Enforce), nil),
		bind("shell", &s.Shell, "", oneOf("bash", "powershell", "cmd"), nil),
		bind(trustedKey, &s.Trusted, nil, trustedPaths, nil),
		bind("logPath", &s.LogPath, "", checked("an absolute path", filepath.IsAbs), nil),
		bind(judgeKey, &s.Judge, false, boolean, nil),
		bind(judgeModelKey+".provider", &s.Provider, "", phrase, nil),
		bind(judgeModelKey+".id", &s.ModelID, "", phrase, nil),
		bindTime(judgeTimeoutKey, &s.JudgeTimeout, 15000, time.Millisecond, whole(1000, 120000)),
	}
	if err := s.readGlobal(env, file); err != nil {
		return nil, err
	}
	if s.Judge && (s.Provider == "" || s.ModelID == "") {
		return nil, s.settings.fault(judgeKey, "needs "+judgeModelKey+", with a provider and an id")
	}
	for i := 0; i < len(projects) && host != ""; i++ {
		if err := readJSON(filepath.Join(projects[i], "."+host, strictName), s.tighten); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// SetShell overrides the shell for the --shell flag.
func (s *Strict) SetShell(shell string) error {
	return s.set(entry{"shell", shell, origin{file: "--shell"}})
}

// Values lists the policy in force.
func (s *Strict) Values() []Value { return s.settings.values() }

func (s *Strict) set(e entry) error { return s.settings.apply(e, false) }

func (s *Strict) readGlobal(env environ.Vars, file string) (err error) {
	switch {
	case file != "":
		_, err = os.Stat(file)
	case s.Host != "":
		file, err = StrictFile(env, s.Host)
	}
	if err != nil || file == "" {
		return err
	}
	return readJSON(file, s.set)
}

func readJSON(name string, apply func(entry) error) error {
	data, err := readRegular(name, maxJSONBytes)
	if data == nil {
		return err
	}
	entries, err := parseJSON(name, data)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = apply(entries[i])
	}
	return err
}

// tighten applies an entry of a project's file as Auto Mode Gate does: a weaker
// mode or more trust has no effect, and asking more of the judge turns it off.
func (s *Strict) tighten(e entry) error {
	before := *s
	current := s.settings.find(e.key)
	if current == nil {
		return s.set(e)
	}
	if err := current.set(e.value); err != nil {
		return e.fault(e.key, err)
	}
	switch {
	case e.key == modeKey && (before.Mode != Shadow || s.Mode != Enforce):
		s.Mode = before.Mode
	case e.key == trustedKey:
		s.Trusted = slices.DeleteFunc(s.Trusted, func(path string) bool { return !slices.Contains(before.Trusted, path) })
		current.origin = e.origin
	case e.key == modeKey, e.key == judgeTimeoutKey && s.JudgeTimeout <= before.JudgeTimeout:
		current.origin = e.origin
	case strings.HasPrefix(e.key, "permissionJudge."):
		*s = before
		return s.set(entry{judgeKey, false, e.origin})
	default:
		return e.fault(e.key, errors.New("a project cannot set this key; set it in the global file"))
	}
	return nil
}

func trustedPaths(value any) ([]string, error) {
	paths, err := listOf(checked("an absolute path", absoluteAnywhere))(value)
	if len(paths) > maxTrusted {
		return nil, fmt.Errorf("has %d entries; the limit is %d", len(paths), maxTrusted)
	}
	return paths, err
}

// absoluteAnywhere reports whether path is absolute on some system: a trusted path is only compared as text.
func absoluteAnywhere(path string) bool {
	return strings.HasPrefix(path, "/") || strings.HasPrefix(path, `\\`) ||
		len(path) > 2 && identifier(path[:1]) && (path[1:3] == `:\` || path[1:3] == ":/")
}
