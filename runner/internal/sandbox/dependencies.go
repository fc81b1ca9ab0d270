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

func isCargoTarget(dir string) bool { return exists(dir, ".rustc_info.json") }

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
	p.notePython()
}

// lend makes a folder of the user's repository available beside the checkout's files.
func (p *planner) lend(rel string) {
	source, point := filepath.Join(p.spec.Repository, rel), filepath.Join(p.Checkout, rel)
	if inAny(p.lent, rel) || holdsAny(rel, p.lent) || rel == "." || !filepath.IsLocal(rel) || p.resolve(source) != source || !isKind(source, os.ModeDir) {
		return
	}
	p.lent = append(p.lent, rel)
	if p.show(source, readableNoSockets) {
		p.Dependencies = append(p.Dependencies, source)
	}
	switch vacant := isVacant(point); {
	case p.ReadOnly || p.Level == Full && !vacant:
	case p.Level == Full:
		p.check(os.MkdirAll(point, 0o700), p.outdateCargoBuild(source))
		p.Mounts, p.mountPoints = append(p.Mounts, mount{filepath.Join(p.Dir, rel), source, copyOnWrite}), append(p.mountPoints, point)
		p.Dependencies = append(p.Dependencies, filepath.Join(p.Dir, rel))
	case vacant && slices.Contains(dependencyNames, filepath.Base(rel)):
		p.Copies, p.made = append(p.Copies, point), append(p.made, point, p.outerModules())
	default:
		p.installed, p.standIns[point], p.standIns[point+"/lib"] = append(p.installed, source), source, source+"/lib"
		if vacant && p.Level == Reduced && isVirtualEnv(source) {
			p.forwardPrograms(point, source)
		}
	}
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

// outdateCargoBuild makes the checkout's Rust sources newer than a lent folder, if that is Cargo's.
// Cargo goes by time, and would take the user's last build for one of these files.
func (p *planner) outdateCargoBuild(lent string) error {
	if !isCargoTarget(lent) {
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

// outerModules lies above the checkout, where Node looks too and no file tool goes.
func (p *planner) outerModules() string {
	return filepath.Join(filepath.Dir(p.Checkout), "node_modules")
}
