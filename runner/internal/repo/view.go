package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// viewConfig is for the git that an agent runs. A sandbox changes owners and
// inodes, and the rest overrides a global config that names a program.
const viewConfig = `[core]
bare = false
filemode = true
symlinks = true
checkStat = minimal
trustCtime = false
quotePath = false
fsmonitor = false
hooksPath = /dev/null
pager = cat
splitIndex = false
useReplaceRefs = true
[log]
showSignature = false
[gc]
auto = 0
`

// makeGit makes the checkout's git folder: the user's history and ref names, but no remote.
func (c *Checkout) makeGit(ctx context.Context) (err error) {
	r := c.snapshot.repo
	if c.refs, err = c.snapshot.userRefs(ctx); err != nil {
		return err
	}
	if err := c.replaceSecrets(ctx); err != nil {
		return err
	}
	var packed []byte
	for _, name := range slices.Sorted(maps.Keys(c.refs)) {
		if name != "HEAD" {
			packed = fmt.Appendf(packed, "%s %s\n", c.refs[name], name)
		}
	}
	files := map[string][]byte{
		"git/HEAD":            []byte(c.refs["HEAD"] + "\n"),
		"git/config":          r.meaning(r.format, viewConfig),
		"git/packed-refs":     packed,
		"git/refs/":           nil,
		"git/info/exclude":    r.excludes(),
		"git/info/attributes": append(r.ownAttributes(), envAttributes(r.Exempt)...),
		"stage/":              nil,
		"history/":            nil,
	}
	if shallow, err := os.ReadFile(filepath.Join(r.commonDir, "shallow")); err == nil {
		files["git/shallow"] = shallow
	}
	if err := writeFiles(c.dir, files); err != nil {
		return err
	}
	c.GitReadable = []string{c.path("git")}
	if c.options.ReadOnly {
		c.GitReadable = append(c.GitReadable, c.path("stage"))
	} else {
		c.GitWritable = []string{c.path("stage")}
	}
	// Git follows a link before it makes index.lock, so git add works with git/ read-only.
	return cmp.Or(os.Symlink("../stage/index", c.path("git/index")), os.Symlink("../stage/objects", c.path("git/objects")), c.linkHistory())
}

// linkHistory gives every object store a path in the checkout's folder.
func (c *Checkout) linkHistory() error {
	stores := append([]string{c.snapshot.objects()}, c.snapshot.stores...)
	for i := 0; i < len(stores); i++ {
		link := c.history(i)
		if err := os.Symlink(stores[i], link); err != nil {
			return err
		}
		c.GitReadable, c.alternates = append(c.GitReadable, link), append(c.alternates, quote(link)+"\n"...)
		// A store may borrow from others, and git complains if one is not where it says.
		borrowed, _ := os.ReadFile(filepath.Join(stores[i], "info", "alternates"))
		for line := range strings.Lines(string(borrowed)) {
			store := strings.TrimSuffix(line, "\n")
			if !filepath.IsAbs(store) {
				store = filepath.Join(stores[i], store)
			}
			if found, _ := lstat(filepath.Join(store, "pack")); found.mode != 0 && !slices.Contains(stores, store) {
				stores, c.GitReadable = append(stores, store), append(c.GitReadable, store)
			}
		}
	}
	return nil
}

// history is the path of an object store: 0 is the snapshot's own, and the user's follow.
func (c *Checkout) history(store int) string { return c.path("history/" + strconv.Itoa(store)) }

func (c *Checkout) gitFile() []byte { return []byte("gitdir: " + c.path("git") + "\n") }

// stage empties the part of git that an agent can write, and stages the files.
func (c *Checkout) stage() error {
	files := c.files
	if submodules := c.snapshot.submodules; len(submodules) > 0 {
		// HEAD has a submodule as one entry, and git would take its files for new ones.
		files = maps.Clone(files)
		maps.DeleteFunc(files, func(path string, _ placed) bool { return submodules.clashes(path, nil) })
		for dir := range folders(c.files) {
			if e, ok := submodules[dir]; ok {
				files[dir] = placed{entry: e}
			}
		}
	}
	if committed := c.snapshot.committed; len(committed) > 0 {
		files = maps.Clone(files)
		for path, e := range committed {
			if !c.snapshot.submodules.clashes(path, nil) {
				files[path] = placed{entry: e, form: hidden}
			}
		}
	}
	if err := empty(c.path("stage")); err != nil {
		return err
	}
	err := writeFiles(c.dir, map[string][]byte{
		"stage/index":                   encodeIndex(c.snapshot.repo.format, files),
		"stage/objects/info/alternates": c.alternates,
	})
	if err != nil || !c.options.ReadOnly {
		return err
	}
	// Git rereads, in every call, the files from the index's own second; these never change.
	return os.Chtimes(c.path("stage/index"), time.Time{}, time.Now().Add(time.Second))
}
