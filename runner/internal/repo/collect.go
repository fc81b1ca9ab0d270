package repo

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"seconder/internal/secret"
)

// Omission is something in a checkout that a patch cannot carry.
type Omission struct {
	Path   string // a folder's ends in a slash
	Reason string
}

func (o Omission) String() string { return fmt.Sprintf("%q: %s", o.Path, o.Reason) }

// collection is the state of one Collect.
type collection struct {
	*Checkout
	base    listing           // the files as the agent was given them
	result  listing           // the files as they are
	touched map[string]stamp  // new files, and those that may have changed
	omitted map[string]string // the reason, by path
}

// Collect returns the tree of the checkout's files as they are now, and sets
// Omitted and Ignored. Git never runs on the checkout itself: the files are
// compared by their stamps, and copied to where only the user's own rules apply.
func (c *Checkout) Collect(ctx context.Context) (string, error) {
	work := collection{c, make(listing, len(c.files)), make(listing, len(c.files)), map[string]stamp{}, map[string]string{}}
	tree, err := work.run(ctx)
	if err != nil {
		return "", fmt.Errorf("collect the work in %q: %w", c.Work, err)
	}
	return tree, nil
}

func (c *collection) run(ctx context.Context) (string, error) {
	if err := c.findTouched(ctx); err != nil {
		return "", err
	}
	ignored, err := c.dropIgnored(ctx)
	if err != nil {
		return "", err
	}
	c.dropUnstorable()
	if err := c.storeTouched(ctx); err != nil {
		return "", err
	}
	if err := c.unmask(ctx); err != nil {
		return "", err
	}
	c.report(ignored)
	if c.tree != "" && maps.Equal(c.base, c.result) {
		return c.tree, nil
	}
	return c.snapshot.storeTree(c.result)
}

// findTouched sorts the files into those that are as they were and those that may not be.
func (c *collection) findTouched(ctx context.Context) error {
	for file, p := range c.files {
		if c.base[file] = p.entry; p.form == formHidden || p.mode == modeSubmodule {
			c.result[file] = p.entry
		}
	}
	return walk(ctx, c.Work, func(file string, found stamp) bool {
		switch p := c.files[file]; {
		case file == ".git":
		case found.mode&modeType == modeDir && !strings.EqualFold(path.Base(file), ".git"):
			return true
		case found.untouched(p.stamp):
			c.result[file] = p.entry
		default:
			c.touched[file] = found
		}
		return false
	})
}

// dropUnstorable leaves out what cannot be in a patch; where a file was, that stays.
func (c *collection) dropUnstorable() {
	// The smallest first, so that build output is what goes over the limit.
	files := slices.SortedFunc(maps.Keys(c.touched), func(a, b string) int {
		return cmp.Or(cmp.Compare(c.touched[a].size, c.touched[b].size), strings.Compare(a, b))
	})
	dirs, room := folders(c.result), int64(maxWork)
	for _, file := range files {
		switch found := c.touched[file]; {
		case checkPath(file) != nil:
			c.omit(file, "it belongs to another git repository")
		case !found.mode.storable():
			c.omit(file, "it is a pipe, a socket or a device")
		case c.files[file].form == formHidden || c.result.clashes(file, dirs):
			c.omit(file, "it would replace a secret file, a submodule or a file outside the sparse checkout")
		case found.size > min(maxFile, room):
			c.omit(file, fmt.Sprintf("it is too large (the limits are %d MB a file and %d MB in all)", maxFile>>20, maxWork>>20))
		default:
			room -= found.size
		}
	}
}

func (c *collection) omit(file, reason string) {
	c.omitted[file] = reason
	c.result.put(file, c.base[file])
	delete(c.touched, file)
}

// makeReadable makes a file readable, should the agent have made it otherwise.
func (c *collection) makeReadable(file string) {
	if m := c.touched[file].mode; m.regular() && m&0o400 == 0 {
		if root, err := os.OpenRoot(c.Work); err == nil {
			_ = root.Chmod(file, fs.FileMode(m&0o777|0o400)) // If this fails, so does the read.
			root.Close()
		}
	}
}

// storeTouched has git convert and store the touched files.
func (c *collection) storeTouched(ctx context.Context) error {
	if len(c.touched) == 0 {
		return nil
	}
	// Git reads attributes from the index when their file is absent, and it looks
	// at a file's old blob to decide about its line ends.
	index, names := c.base.named(".gitattributes"), map[string]string{}
	for file := range c.touched {
		names[file] = neutralName(file)
		index.put(names[file], c.base[file])
	}
	g := c.snapshot.tempWorkTree(index)
	defer os.RemoveAll(g.dir)
	if err := c.copyOut(names, g.dir); err != nil {
		return err
	}
	if err := c.repairEncodings(ctx, names, g.dir); err != nil {
		return err
	}
	g = g.streaming().with("core.filemode=true", "core.symlinks=true", "core.ignorecase=false")
	if err := g.addFiles(ctx, slices.Sorted(maps.Values(names))); err != nil {
		return err
	}
	stored, _, err := g.listIndex(ctx)
	for file, name := range names {
		// Git passes over some names, such as GIT~1, with a warning.
		if stored[name].mode&modeType != c.touched[file].mode&modeType {
			c.omit(file, "git does not allow such a file")
			continue
		}
		c.result[file] = stored[name]
		c.snapshot.noteBuilderFile(file, stored[name])
	}
	return err
}

// copyOut copies files into dir under the given names. It strikes off those
// that still stand for the link or the LFS pointer that they were made from.
func (c *collection) copyOut(names map[string]string, dir string) error {
	for file, name := range names {
		c.makeReadable(file)
		found, err := readFile(c.Work, file, func(_ int64, content io.Reader) error {
			return writeFile(dir, name, c.touched[file].mode.stored(), content)
		})
		if err != nil || found&modeType != c.touched[file].mode&modeType {
			return cmp.Or(err, fmt.Errorf("%q went while it was read; a process of the run is still at work", file))
		}
		p, meant := c.files[file], fileContent{}
		switch {
		case p.form == formLFSContent && found.regular():
			meant.Mode = found.stored()
			meant.Data, err = pointerToFile(filepath.Join(dir, name))
		case p.form == formLinkAsFile:
			meant, _ = readContent(dir, name) // One that is too large is no link's target.
			meant.Mode = modeLink
		default:
			continue
		}
		if err != nil {
			return err
		}
		if p.entry == (entry{meant.Mode, c.snapshot.repo.format.blobID(meant.Data)}) {
			c.result[file] = p.entry
			delete(names, file)
		}
	}
	return nil
}

// report sets Omitted and Ignored, naming a whole folder if none of it is in the result.
func (c *collection) report(ignored []string) {
	dirs := folders(c.result)
	outermost := func(file string) string {
		for dir := range parents(file) {
			if !dirs[dir] {
				return dir + "/"
			}
		}
		return file
	}
	c.Omitted, c.Ignored = nil, nil
	for _, file := range slices.Sorted(maps.Keys(c.omitted)) {
		c.Omitted = append(c.Omitted, Omission{outermost(file), c.omitted[file]})
	}
	for _, file := range ignored {
		c.Ignored = append(c.Ignored, outermost(file))
	}
	c.Omitted, c.Ignored = slices.Compact(c.Omitted), slices.Compact(c.Ignored)
}

// unmask puts the secrets back into the files that the builder touched.
func (c *collection) unmask(ctx context.Context) error {
	s := c.snapshot
	if !s.repo.Masker.Used() {
		return nil
	}
	var blobs []entry
	paths := map[string][]string{} // by id
	for path, found := range c.touched {
		// A large file is held in memory only if it was given with masks.
		if e := c.result[path]; e.mode.regular() && (found.size <= maxScanned || c.files[path].form == formMasked) {
			blobs, paths[e.id] = append(blobs, e), append(paths[e.id], path)
		}
	}
	return s.streamBlobs(ctx, blobs, func(id string, size int64, content io.Reader) error {
		data, err := readFirst(content, size)
		if err != nil {
			return err
		}
		given := string(data)
		for _, path := range paths[id] {
			kind := s.repo.secretKind(path)
			text, safe := s.repo.Masker.Restore(kind, given)
			if text == given {
				continue
			}
			// A secret file that the builder made, or was given as it is, is not masked for it later either.
			if !safe || kind != secret.None && c.files[path].form != formMasked {
				c.omit(path, "it would put a masked secret where a model could read it")
				continue
			}
			restored, err := s.storeBlob([]byte(text))
			if err != nil {
				return err
			}
			c.result[path] = entry{c.result[path].mode, restored}
		}
		return nil
	})
}

// dropIgnored leaves out the new files that the user's rules ignore, and returns
// them. The agent's own rules hide no file beside the user's. They do keep a new
// folder out, as tools' caches ignore themselves, but that is an omission.
func (c *collection) dropIgnored(ctx context.Context) ([]string, error) {
	added := listing{}
	for file := range c.touched {
		if c.base[file].mode == 0 {
			added[file] = entry{modeFile, c.placeholder} // Git looks only at its name.
		}
	}
	if len(added) == 0 {
		return nil, nil
	}
	files := c.base.named(".gitignore")
	maps.DeleteFunc(files, func(file string, e entry) bool { return !e.mode.regular() || c.snapshot.sparse[file] == e })
	usersRules, err := c.snapshot.contents(ctx, files, unlimited)
	if err != nil {
		return nil, err
	}
	ignored, err := c.snapshot.ignored(ctx, added, usersRules, "--exclude-standard")
	if err != nil {
		return nil, err
	}
	agentsRules, edited := maps.Clone(usersRules), false
	for file, found := range c.touched {
		if path.Base(file) == ".gitignore" && ignored[file].mode == 0 && found.mode.regular() && found.size <= maxCommitted && !c.base.clashes(file, nil) {
			c.makeReadable(file)
			v, err := readContent(c.Work, file)
			if err != nil {
				return nil, err
			}
			agentsRules[file], edited = v.Data, true
		}
	}
	if edited {
		still, err := c.snapshot.ignored(ctx, added, agentsRules, "--exclude-standard")
		if err != nil {
			return nil, err
		}
		// An exception that the agent added, such as !keep.log, is part of its work.
		maps.DeleteFunc(ignored, func(file string, _ entry) bool { return still[file].mode == 0 })
		known := folders(c.base)
		for file := range still {
			if dir := path.Dir(file); ignored[file].mode == 0 && dir != "." && !known[dir] {
				c.omit(file, "a .gitignore written during the run ignores it")
			}
		}
	}
	for file := range ignored {
		delete(c.touched, file)
	}
	return slices.Sorted(maps.Keys(ignored)), nil
}
