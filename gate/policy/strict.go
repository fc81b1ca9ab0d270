package policy

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"seconder/internal/config"
	"seconder/internal/environ"
)

// The modes of a Strict policy.
const (
	Off     = "off"
	Shadow  = "shadow"
	Enforce = "enforce"
)

// Strict is the policy of the strict role, in the shape of auto-mode-gate.json.
type Strict struct {
	Host    string          `json:"-"` // opencode, pi or ""
	Mode    string          `json:"mode" oneof:"off shadow enforce"`
	Shell   string          `json:"shell" oneof:"bash powershell cmd"` // with none, nothing is allowed
	Trusted []string        `json:"trustedExecutablePaths" is:"path on any system"`
	LogPath string          `json:"logPath" is:"path"`
	Judge   PermissionJudge `json:"permissionJudge"`

	origins config.Origins
}

// PermissionJudge is the host's model that may allow a git command which only reads.
type PermissionJudge struct {
	Enabled bool `json:"enabled"`
	Model   struct {
		Provider string `json:"provider" is:"phrase"`
		ID       string `json:"id" is:"phrase"`
	} `json:"model"`
	Timeout Milliseconds `json:"timeoutMs" range:"1000 120000"`
}

const (
	strictName = "auto-mode-gate.json"
	maxTrusted = 256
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
func LoadStrict(env environ.Vars, host, file string, projects ...string) (_ *Strict, err error) {
	s := &Strict{Host: host, Mode: Enforce, Judge: PermissionJudge{Timeout: 15000}, origins: config.Origins{}}
	switch {
	case Embedded():
		err = errors.New("this binary holds its policy, and does not read the strict role's " + strictName)
	case file != "":
		_, err = os.Stat(file)
	case host != "":
		file, err = StrictFile(env, host)
	}
	if err == nil && file != "" {
		err = s.read(file, s)
	}
	if model := s.Judge.Model; err == nil && s.Judge.Enabled && (model.Provider == "" || model.ID == "") {
		err = s.origins[&s.Judge.Enabled].Fault("needs permissionJudge.model, with a provider and an id")
	}
	for i := 0; i < len(projects) && host != "" && err == nil; i++ {
		err = s.tighten(filepath.Join(projects[i], "."+host, strictName))
	}
	return s, err
}

// SetShell overrides the shell for the --shell flag.
func (s *Strict) SetShell(shell string) {
	s.Shell, s.origins[&s.Shell] = shell, config.Origin{Key: "shell", At: "--shell"}
}

// Values lists the policy in force.
func (s *Strict) Values() []config.Value { return s.origins.Values(config.Fields(s)) }

func (s *Strict) read(name string, into *Strict) error {
	data, err := config.ReadRegular(name)
	if data == nil {
		return err
	}
	file, err := config.JSON(name, data)
	if err == nil {
		err = cmp.Or(file.Decode(into, s.origins, check), file.Done())
	}
	if err == nil && len(into.Trusted) > maxTrusted {
		err = s.origins[&into.Trusted].Fault(fmt.Sprintf("has %d entries; the limit is %d", len(into.Trusted), maxTrusted))
	}
	return err
}

// tighten applies a project's file as Auto Mode Gate does: a weaker mode or
// more trust has no effect, and asking more of the judge turns it off.
func (s *Strict) tighten(name string) error {
	var project Strict
	if err := s.read(name, &project); err != nil {
		return err
	}
	o, judge := s.origins, &project.Judge
	if origin := cmp.Or(o[&project.Shell], o[&project.LogPath]); origin.At != "" {
		return origin.Fault("a project cannot set this key; set it in the global file")
	}
	if s.Mode == Shadow && project.Mode == Enforce {
		s.Mode, o[&s.Mode] = Enforce, o[&project.Mode]
	}
	if o.Has(&project.Trusted) {
		s.Trusted = slices.DeleteFunc(project.Trusted, func(path string) bool { return !slices.Contains(s.Trusted, path) })
		o[&s.Trusted] = o[&project.Trusted]
	}
	asksMore := cmp.Or(o[&judge.Enabled], o[&judge.Model.Provider], o[&judge.Model.ID])
	if judge.Timeout > s.Judge.Timeout {
		asksMore = o[&judge.Timeout]
	} else if judge.Timeout > 0 {
		s.Judge.Timeout, o[&s.Judge.Timeout] = judge.Timeout, o[&judge.Timeout]
	}
	if asksMore.At != "" {
		s.Judge.Enabled, o[&s.Judge.Enabled] = false, asksMore
	}
	return nil
}
