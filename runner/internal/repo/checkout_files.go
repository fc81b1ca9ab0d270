package repo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"seconder/internal/realpath"
	"seconder/internal/wipe"
)

// materialize makes the work folder hold exactly a tree. It keeps a file only if the
// manifest says that it is the right one, and nothing has touched it since.
func (c *Checkout) materialize(ctx context.Context, tree string) error {
	var files listing
	var userTimes map[string]int64
	var group errgroup.Group
	group.Go(func() (err error) {
		if files, err = c.snapshot.list(ctx, tree); err != nil {
			return err
		}
		if !c.options.ReadOnly && len(c.files) > 0 {
			userTimes = c.snapshot.userTimes(tree, files)
		}
		return c.planMasking(ctx, tree, files)
	})
	intact, dirs, err := c.sweep(ctx)
	if err := cmp.Or(group.Wait(), err); err != nil {
		return err
	}
	attributes := files.named(".gitattributes")
	conversion := c.conversionOf(attributes)
	for path, p := range intact {
		_, substituted := c.substitutes[path]
		// A build tool that goes by times would take the user's build output, which it can see, for that of an older file.
		stale := userTimes[path] > p.stamp.mtime
		if conversion == c.conversion && files[path] == p.entry && !stale && !substituted && !c.hides(path, p.entry) && c.linkIsRight(path, p) {
			continue
		}
		if err := os.Remove(filepath.Join(c.Work, path)); err != nil {
			return err
		}
		delete(intact, path)
	}
	needed := folders(intact)
	for _, dir := range dirs {
		if !needed[dir] {
			if err := wipe.All(filepath.Join(c.Work, dir)); err != nil {
				return err
			}
		}
	}
	missing := listing{}
	for path, e := range files {
		if _, there := intact[path]; !there {
			missing[path] = e
		}
	}
	c.files, c.conversion, c.tree = intact, conversion, tree
	return c.write(ctx, missing, attributes)
}

// userTimes returns when the user last wrote each file of a tree. Checkouts that are made at once share the answer.
func (s *Snapshot) userTimes(tree string, files listing) map[string]int64 {
	times, _, _ := s.editTimes.Do(tree, func() (any, error) {
		times := make(map[string]int64, len(files))
		if top, err := os.Open(s.repo.Top); err == nil {
			defer top.Close()
			for path := range files {
				found, _ := lstatIn(top, path)
				times[path] = found.mtime
			}
		}
		return times, nil
	})
	return times.(map[string]int64)
}

// sweep deletes everything that is not as the manifest has it, and returns what is left.
func (c *Checkout) sweep(ctx context.Context) (intact map[string]checkoutFile, dirs []string, err error) {
	usual, err := c.usualFolder()
	if err != nil {
		return nil, nil, err
	}
	// A folder's mode and attributes could carry something into the next run, too.
	ordinary := func(path string, found stamp) bool {
		return found.mode == usual && !hasAttributes(filepath.Join(c.Work, path))
	}
	if !ordinary("", stampOf(c.Work)) {
		if err := cmp.Or(wipe.All(c.Work), os.Mkdir(c.Work, 0o777)); err != nil {
			return nil, nil, err
		}
	}
	intact = make(map[string]checkoutFile, len(c.files))
	known := folders(c.files)
	var strays []string
	err = walk(ctx, c.Work, func(path string, found stamp) bool {
		if p := c.files[path]; found.mode.storable() && found.untouched(p.stamp) {
			p.stamp = found
			intact[path] = p
		} else if known[path] && ordinary(path, found) {
			dirs = append(dirs, path)
			return true
		} else {
			strays = append(strays, path)
		}
		return false
	})
	for _, path := range strays {
		err = cmp.Or(err, wipe.All(filepath.Join(c.Work, path)))
	}
	return intact, dirs, err
}

// usualFolder returns the mode that a new folder gets.
func (c *Checkout) usualFolder() (mode, error) {
	probe := c.path("probe")
	defer os.Remove(probe)
	if err := cmp.Or(os.RemoveAll(probe), os.Mkdir(probe, 0o777)); err != nil {
		return 0, err
	}
	found, err := lstat(probe)
	return found.mode, err
}

func (c *Checkout) conversionOf(attributes listing) string {
	r, sum := c.snapshot.repo, sha256.New()
	fmt.Fprintf(sum, "%q %q %q", r.configFile(r.format, ""), r.globalAttributes(), r.ownAttributes())
	for _, path := range slices.Sorted(maps.Keys(attributes)) {
		fmt.Fprintf(sum, "%q %s", path, attributes[path].id)
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// linkIsRight reports whether a link that is there is a link or a plain file, as this checkout needs it.
func (c *Checkout) linkIsRight(path string, p checkoutFile) bool {
	if p.mode != modeLink {
		return true
	}
	if p.form == formLinkAsFile {
		return c.options.ReadOnly
	}
	target, err := os.Readlink(filepath.Join(c.Work, path))
	return err == nil && c.allowsLink(path, target)
}

func (c *Checkout) allowsLink(link, target string) bool {
	return !c.options.ReadOnly && (!c.options.NoLinksOut || !realpath.LeadsOut(link, target))
}

// write adds files to the work folder and to the manifest.
func (c *Checkout) write(ctx context.Context, files, attributes listing) error {
	for path, e := range files {
		if c.hides(path, e) {
			c.files[path] = checkoutFile{entry: e, form: formHidden}
			delete(files, path)
		}
	}
	if len(files) == 0 {
		return nil
	}
	c.saved = false
	shown := maps.Clone(files)
	for path, substitute := range c.substitutes {
		shown.put(path, entry{files[path].mode, substitute.id})
	}
	if err := c.snapshot.export(ctx, shown, attributes, c.Work); err != nil {
		return err
	}
	var newest int64
	for path, e := range files {
		p, err := c.applyForm(path, e)
		if err != nil {
			return err
		}
		c.files[path], newest = p, max(newest, p.stamp.ctime)
	}
	return c.awaitTick(newest)
}

// applyForm gives a file that git has just written its form.
func (c *Checkout) applyForm(path string, e entry) (p checkoutFile, err error) {
	file := filepath.Join(c.Work, path)
	p.entry = e
	if p.stamp, err = lstat(file); err != nil {
		return p, err
	}
	switch _, substituted := c.substitutes[path]; {
	case substituted:
		p.form = formMasked
	case p.stamp.mode.regular():
		p.form, err = c.resolvePointer(path, p.stamp)
	case p.stamp.mode&modeType == modeLink:
		var target string
		if target, err = os.Readlink(file); err == nil && !c.allowsLink(path, target) {
			if p.form, err = formLinkAsFile, os.Remove(file); err == nil {
				err = os.WriteFile(file, []byte(target), 0o666)
			}
		}
	}
	if err == nil && (p.form == formMasked || p.form == formLFSContent) {
		// Git would reread a file as new as its index, and find that it is not the blob.
		err = os.Chtimes(file, time.Time{}, time.Now().Add(-2*time.Second))
	}
	if err == nil && p.form != formPlain {
		p.stamp, err = lstat(file)
	}
	return p, err
}

// awaitTick returns once the file system's clock, which moves in steps, has
// passed a change time. Until then an edit could leave that time as it is.
func (c *Checkout) awaitTick(ctime int64) error {
	probe := c.path("probe")
	defer os.Remove(probe)
	for start := time.Now(); ctime != 0; time.Sleep(time.Millisecond) {
		if err := os.WriteFile(probe, []byte{0}, 0o600); err != nil {
			return err
		}
		if now, err := lstat(probe); err != nil || now.ctime > ctime {
			return err
		}
		if time.Since(start) > 5*time.Second {
			return fmt.Errorf("the file system of %q keeps no change times; set XDG_CACHE_HOME to a local folder", c.dir)
		}
	}
	return nil
}

// form is the way in which a file of the tree is in a checkout.
type form byte

const (
	formPlain      form = iota
	formHidden          // not at all
	formLinkAsFile      // a link, as a plain file that holds its target
	formLFSContent      // an LFS pointer, as the content that it names
	formMasked          // with masks for its secrets
)

// checkoutFile is a file of the tree, and how it was left in a checkout.
type checkoutFile struct {
	entry
	form  form
	stamp stamp
}

// manifest is the runner's own account of a checkout, out of the agent's reach.
type manifest struct {
	files      map[string]checkoutFile
	conversion string // a digest of all that decides how git writes a blob out
	saved      bool   // the file on disk says the same
}

const manifestVersion = "1 "

// save writes the files that a later run may keep.
func (m *manifest) save(file string) error {
	if m.saved {
		return nil
	}
	out := append(make([]byte, 0, 128*len(m.files)), manifestVersion+m.conversion+"\x00"...)
	for path, p := range m.files {
		if p.form == formHidden || p.form == formMasked {
			continue
		}
		for _, number := range [...]int64{int64(p.mode), int64(p.form), p.stamp.size, p.stamp.mtime, p.stamp.ctime, p.stamp.inode} {
			out = append(strconv.AppendInt(out, number, 16), ' ')
		}
		out = append(append(append(append(out, p.id...), ' '), path...), 0)
	}
	return os.WriteFile(file, out, 0o600)
}

// readManifest takes a missing or damaged manifest as empty: the files are then written anew.
func readManifest(file string) manifest {
	data, _ := os.ReadFile(file)
	lines := strings.Split(string(data), "\x00")
	conversion, known := strings.CutPrefix(lines[0], manifestVersion)
	m := manifest{files: make(map[string]checkoutFile, len(lines)), conversion: conversion, saved: known}
	for i := 1; known && i < len(lines)-1; i++ {
		var numbers [6]int64
		rest, word := lines[i], ""
		for n := range numbers {
			word, rest, _ = strings.Cut(rest, " ")
			numbers[n], _ = strconv.ParseInt(word, 16, 64)
		}
		id, path, _ := strings.Cut(rest, " ")
		m.files[path] = checkoutFile{entry{mode(numbers[0]), id}, form(numbers[1]), stamp{0, numbers[2], numbers[3], numbers[4], numbers[5]}}
	}
	return m
}
