package sandbox

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"seconder/internal/realpath"
	"seconder/internal/wipe"
)

// linkInHome lets a program that looks for ~/rel find the host's target.
func (p *planner) linkInHome(rel, target string) {
	p.links[filepath.Join(p.Scratch, "home", rel)] = target
}

// materialize makes the folders and links that the layout needs on the host.
func (p *planner) materialize(ctx context.Context) error {
	home := filepath.Join(p.Scratch, "home")
	for _, dir := range append([]string{home, filepath.Join(p.Scratch, "tmp"), p.onHost(p.Shared), p.output()}, p.mountPoints...) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	if err := p.writeInHome(p.files); err != nil {
		return err
	}
	for path, target := range p.links {
		rel, inHome := below(home, path)
		if inHome && (p.underLink(path) || p.Home == p.userHome && target == filepath.Join(p.userHome, rel)) {
			continue // It is there already: through that link, or mounted.
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.Symlink(target, path); err != nil {
			return err
		}
	}
	for dir, environment := range p.forwarders {
		if err := p.forwardPrograms(dir, environment); err != nil {
			return err
		}
	}
	return cmp.Or(p.copyDependencies(ctx), p.touchRustSources())
}

// writeInHome writes config files for tools, but none that the user has made readable in its place.
func (p *planner) writeInHome(files map[string]string) error {
	for rel, text := range files {
		path := filepath.Join(p.Scratch, "home", rel)
		if p.links[path] == "" && !p.underLink(path) {
			if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *planner) underLink(path string) bool {
	for other := range p.links {
		if other != path && realpath.Within(other, path) {
			return true
		}
	}
	return false
}

// cleanUp removes what materialize made outside the scratch folder.
func (p *planner) cleanUp() error {
	for _, dir := range p.mountPoints {
		if realpath.Of(dir) == dir {
			_ = os.Remove(dir) // Git does not see an empty folder, should one stay.
		}
	}
	var errs []error
	for _, dir := range slices.AppendSeq(slices.Clone(p.Copies), maps.Keys(p.forwarders)) {
		if parent := filepath.Dir(dir); realpath.Of(parent) == parent {
			errs = append(errs, wipe.All(dir))
		}
	}
	if p.Copies != nil {
		errs = append(errs, wipe.All(p.outerModules()))
	}
	return errors.Join(errs...)
}
