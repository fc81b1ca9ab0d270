package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"seconder/internal/realpath"
)

// dependencyNames are folders that package managers fill. Folders such as dist and
// build are left out: a proof could pass on the stale output in them.
var dependencyNames = []string{"node_modules", "bower_components", "vendor", "Pods", "__pypackages__"}

func isCargoTarget(dir string) bool { return exists(filepath.Join(dir, ".rustc_info.json")) }

func (p *planner) addDependencies() {
	if p.ReadOnly {
		p.addSources()
		return
	}
	for _, rel := range p.spec.IgnoredDirs {
		dir := filepath.Join(p.spec.Repository, rel)
		if slices.Contains(dependencyNames, filepath.Base(dir)) || isVirtualEnv(dir) || p.Level == Full && isCargoTarget(dir) {
			p.lend(filepath.Clean(rel))
		}
	}
}

// lend makes a folder of the user's repository available beside the checkout's files.
func (p *planner) lend(rel string) {
	source, point := filepath.Join(p.spec.Repository, rel), filepath.Join(p.Checkout, rel)
	nested := slices.ContainsFunc(p.lent, func(other string) bool { return realpath.Within(other, rel) || realpath.Within(rel, other) })
	if nested || rel == "." || !filepath.IsLocal(rel) || realpath.Of(source) != source || !isKind(source, os.ModeDir) {
		return
	}
	if p.show(source, readableNoSockets) {
		p.Dependencies = append(p.Dependencies, source)
	}
	if p.Level != Full && !p.ReadOnly && !slices.Contains(dependencyNames, filepath.Base(rel)) {
		p.installed, p.standIns[point], p.standIns[filepath.Join(point, "lib")] = append(p.installed, source), source, filepath.Join(source, "lib")
	}
	switch {
	case p.Level == Full && !p.ReadOnly && isVacant(point):
		p.mountPoints = append(p.mountPoints, point)
		p.Mounts = append(p.Mounts, mount{filepath.Join(p.Dir, rel), source, copyOnWrite})
		p.Dependencies = append(p.Dependencies, filepath.Join(p.Dir, rel))
	case p.Level == Reduced && !p.ReadOnly && isVirtualEnv(source) && isVacant(point):
		p.forwarders[point] = source
	case p.Level != Full && !p.ReadOnly && slices.Contains(dependencyNames, filepath.Base(rel)) && isVacant(point):
		p.Copies = append(p.Copies, point)
	}
	p.lent = append(p.lent, rel)
}

// isVacant reports whether a mount at point would cover nothing. A builder may
// have put anything on the way there, a link included.
func isVacant(point string) bool {
	if parent := filepath.Dir(point); realpath.Of(parent) != parent || !isKind(parent, os.ModeDir) {
		return false
	}
	if _, err := os.Lstat(point); err != nil {
		return true
	}
	if !isKind(point, os.ModeDir) {
		return false
	}
	entries, err := os.ReadDir(point)
	return err == nil && len(entries) == 0
}

// touchRustSources makes the checkout's Rust sources newer than a lent target folder.
// Cargo goes by time, and would take the user's last build for one of these files.
func (p *planner) touchRustSources() error {
	if !slices.ContainsFunc(p.lent, func(rel string) bool { return isCargoTarget(filepath.Join(p.spec.Repository, rel)) }) {
		return nil
	}
	now := time.Now()
	return filepath.WalkDir(p.Checkout, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || !strings.HasSuffix(path, ".rs") {
			return err
		}
		return os.Chtimes(path, now, now)
	})
}
