package repo

import (
	"context"
	"maps"
	"path"
	"slices"
)

// dropIgnored leaves out the new files that the user's rules ignore, and returns
// them. The agent's own rules hide no file beside the user's. They do keep a new
// folder out, as tools' caches ignore themselves, but that is an omission.
func (c *collection) dropIgnored(ctx context.Context) ([]string, error) {
	added := slices.DeleteFunc(slices.Sorted(maps.Keys(c.touched)), func(file string) bool { return c.base[file].mode != 0 })
	if len(added) == 0 {
		return nil, nil
	}
	files := c.base.named(".gitignore")
	maps.DeleteFunc(files, func(file string, e entry) bool { return !e.mode.regular() || c.snapshot.sparse[file] == e })
	usersRules, err := c.snapshot.contents(ctx, files, unlimited)
	if err != nil {
		return nil, err
	}
	ignored, err := c.snapshot.ignored(ctx, usersRules, added)
	if err != nil {
		return nil, err
	}
	agentsRules, edited := maps.Clone(usersRules), false
	for file, found := range c.touched {
		if path.Base(file) == ".gitignore" && !ignored[file] && found.mode.regular() && found.size <= maxCommitted && !c.base.clashes(file, nil) {
			c.makeReadable(file)
			v, err := readContent(c.root, file)
			if err != nil {
				return nil, err
			}
			agentsRules[file], edited = v.Data, true
		}
	}
	if edited {
		still, err := c.snapshot.ignored(ctx, agentsRules, added)
		if err != nil {
			return nil, err
		}
		// An exception that the agent added, such as !keep.log, is part of its work.
		maps.DeleteFunc(ignored, func(file string, _ bool) bool { return !still[file] })
		known := folders(c.base)
		for file := range still {
			if dir := path.Dir(file); !ignored[file] && dir != "." && !known[dir] {
				c.omit(file, "a .gitignore written during the run ignores it")
			}
		}
	}
	for file := range ignored {
		delete(c.touched, file)
	}
	return slices.Sorted(maps.Keys(ignored)), nil
}

// ignored returns the files that these .gitignore files and the user's excludes ignore.
func (s *Snapshot) ignored(ctx context.Context, rules map[string][]byte, files []string) (map[string]bool, error) {
	g, done, err := s.tempWorkTree(nil)
	if err != nil {
		return nil, err
	}
	defer done()
	if err := writeFiles(g.dir, rules); err != nil {
		return nil, err
	}
	asked := make([]string, len(files))
	for i, file := range files {
		asked[i] = "./" + file // A leading colon would be pathspec magic.
	}
	matches, err := g.fields(ctx, asked, "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && exitCode(err) != 1 {
		return nil, err
	}
	ignored := map[string]bool{}
	for _, match := range matches {
		ignored[match[len("./"):]] = true
	}
	return ignored, nil
}
