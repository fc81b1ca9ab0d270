// Package environ carries a process environment as a value, so that only main
// reads the real one, and says where seconder keeps its files.
package environ

import (
	"cmp"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Vars is an environment in the NAME=value form of os.Environ.
type Vars []string

// Get returns the last value given to name, or "".
func (v Vars) Get(name string) string {
	for _, pair := range slices.Backward(v) {
		if sets(pair, name) {
			return pair[len(name)+1:]
		}
	}
	return ""
}

// With returns a copy in which the NAME=value pairs replace earlier values.
func (v Vars) With(pairs ...string) Vars {
	out := slices.Clone(v)
	for _, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		out = append(out.Without(name), pair)
	}
	return out
}

// Without returns a copy that lacks the named variables.
func (v Vars) Without(names ...string) Vars {
	return slices.DeleteFunc(slices.Clone(v), func(pair string) bool { return setsAny(pair, names) })
}

// Only returns a copy that holds just the named variables.
func (v Vars) Only(names ...string) Vars {
	return slices.DeleteFunc(slices.Clone(v), func(pair string) bool { return !setsAny(pair, names) })
}

func setsAny(pair string, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return sets(pair, name) })
}

func sets(pair, name string) bool {
	key, _, ok := strings.Cut(pair, "=")
	return ok && (key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name))
}

// LookPath returns the program of that name in an absolute folder of PATH, or "".
func (v Vars) LookPath(name string) string {
	for _, dir := range filepath.SplitList(v.Get("PATH")) {
		if filepath.IsAbs(dir) {
			if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return path
			}
		}
	}
	return ""
}

// Home is the user's home folder.
func (v Vars) Home() string { return cmp.Or(v.Get("HOME"), v.Get("USERPROFILE")) }

// ConfigHome is the XDG folder under which every program keeps its settings.
func (v Vars) ConfigHome() string { return v.xdg("XDG_CONFIG_HOME", ".config") }

// CacheHome is the XDG folder for what can be made again.
func (v Vars) CacheHome() string { return v.xdg("XDG_CACHE_HOME", ".cache") }

// DataHome is the XDG folder for a program's databases.
func (v Vars) DataHome() string { return v.xdg("XDG_DATA_HOME", ".local/share") }

// StateHome is the XDG folder for logs and history.
func (v Vars) StateHome() string { return v.xdg("XDG_STATE_HOME", ".local/state") }

// The XDG specification has a relative value ignored.
func (v Vars) xdg(name, fallback string) string {
	if dir := v.Get(name); filepath.IsAbs(dir) {
		return dir
	}
	return filepath.Join(v.Home(), fallback)
}
