package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"
)

// agentConfig is for the git that an agent runs. A sandbox changes owners and
// inodes, and the rest overrides a global config that names a program.
const agentConfig = `[core]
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

// makeGit makes the parts of the checkout's git folder that do not depend on its tree. It has no remote.
func (c *Checkout) makeGit() error {
	r := c.snapshot.repo
	err := writeFiles(c.dir, map[string][]byte{
		"git/config":       r.configFile(r.format, agentConfig),
		"git/refs/":        nil,
		"git/info/exclude": r.excludes(),
		// No file may meet the filters and diff drivers of a global config.
		"git/info/attributes": append(r.ownAttributes(), "* !filter !diff !merge\n"...),
		writableDir + "/":     nil,
	})
	c.GitReadable = []string{c.path("git"), c.path(historyDir)}
	if c.options.ReadOnly {
		c.GitReadable = append(c.GitReadable, c.path(writableDir))
	} else {
		c.GitWritable = []string{c.path(writableDir)}
	}
	// Git follows a link before it makes index.lock, so git add works with git/ read-only.
	return cmp.Or(err, os.Symlink("../"+writableDir+"/index", c.path("git/index")), os.Symlink("../"+writableDir+"/objects", c.path("git/objects")))
}

// fillGit gives git what the files as they are now need beside the history: their
// objects, the refs that make it read a substitute for each secret blob, and the index.
func (c *Checkout) fillGit(ctx context.Context) error {
	s := c.snapshot
	var base layer
	var objects []string
	if commit := s.span.Base; commit != "" && !s.span.FromRoot() && !c.history.holds(commit) {
		// The history stops short of the base, but git diff needs only its tree.
		var err error
		if base, objects, err = c.listLayer(ctx, historyLimit{}, commit, "^"+s.Head+"^{tree}"); err != nil {
			return err
		}
	}
	shallow := slices.DeleteFunc(s.repo.shallow(), func(id string) bool { return !c.history.holds(id) && !base.Commits[id] })
	withheld := base.Withheld
	shallow, alternates := append(shallow, base.Shallow...), []string{quote(c.path(extraDir))}
	for i, l := range c.history.Layers {
		shallow, withheld, alternates = append(shallow, l.Shallow...), append(withheld, l.Withheld...), append(alternates, quote(c.layerDir(i)))
	}
	shown, blobs := c.replacements(withheld)
	for id, substitute := range shown {
		c.refs["refs/replace/"+id] = substitute
	}
	var packed []byte
	for _, name := range slices.Sorted(maps.Keys(c.refs)) {
		if name != "HEAD" {
			packed = fmt.Appendf(packed, "%s %s\n", c.refs[name], name)
		}
	}
	files := map[string][]byte{
		"git/HEAD":                               []byte(c.refs["HEAD"] + "\n"),
		"git/packed-refs":                        packed,
		writableDir + "/index":                   encodeIndex(s.repo.format, c.indexEntries()),
		writableDir + "/objects/info/alternates": asLines(alternates),
	}
	if len(shallow) > 0 {
		files["git/shallow"] = asLines(shallow)
	}
	// Some commands, such as archive and write-tree, ignore those refs and need an object for each file of HEAD.
	for path := range c.substitutes {
		if id := c.files[path].id; shown[id] != "" {
			standIn, err := os.ReadFile(s.objectFile(shown[id]))
			if err != nil {
				return err
			}
			files[extraDir+"/"+id[:2]+"/"+id[2:]] = standIn
		}
	}
	err := cmp.Or(emptyFolder(c.path(writableDir)), writeFiles(c.dir, files), s.pack(ctx, slices.Concat(objects, c.tags, blobs), c.path(extraDir)))
	if err != nil || !c.options.ReadOnly {
		return err
	}
	// Git rereads, in every call, the files from the index's own second; these never change.
	return os.Chtimes(c.path(writableDir+"/index"), time.Time{}, time.Now().Add(time.Second))
}

func (c *Checkout) indexEntries() map[string]checkoutFile {
	submodules := c.snapshot.submodules
	if len(submodules)+len(c.substitutes) == 0 {
		return c.files
	}
	files := maps.Clone(c.files)
	for path, substitute := range c.substitutes {
		// A committed file keeps its id, or git would call it changed. Any other's would confirm a guess of its secret.
		if p := files[path]; c.uncommitted[path].mode != 0 {
			p.id = c.shownAs(substitute)
			files[path] = p
		}
	}
	for path, e := range c.snapshot.committedEnv {
		files[path] = checkoutFile{entry: e, form: formHidden}
	}
	if len(submodules) > 0 {
		// HEAD has a submodule as one entry, and git would take its files for new ones.
		maps.DeleteFunc(files, func(path string, _ checkoutFile) bool { return submodules.clashes(path, nil) })
		for dir := range folders(c.files) {
			if e, ok := submodules[dir]; ok {
				files[dir] = checkoutFile{entry: e}
			}
		}
	}
	return files
}

func (c *Checkout) gitFile() []byte { return []byte("gitdir: " + c.path("git") + "\n") }
