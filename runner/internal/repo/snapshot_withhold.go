package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
)

// withhold makes the entries of the changed files whose content git must not
// store as it is: env files, filtered and huge ones. It returns the others.
func (c *snapshotter) withhold(ctx context.Context, changed []string) ([]string, error) {
	filters, err := c.filters(ctx, changed)
	if err != nil {
		return nil, err
	}
	untouched, err := c.untouched(ctx, slices.Collect(maps.Keys(filters)))
	if err != nil {
		return nil, err
	}
	var plain []string
	for _, path := range changed {
		found, filter, isEnv := c.lstat(path), filters[path], c.snapshot.repo.isEnv(c.prefix+path)
		e := entry{mode: found.mode.stored()}
		if old := c.index[path].mode; c.repo.disabled("core.filemode") && e.mode.regular() {
			if e.mode = modeFile; old.regular() {
				e.mode = old
			}
		}
		switch {
		case untouched[path]:
			continue
		case !found.mode.storable():
			e = entry{}
		case isEnv:
			e.id, err = c.blobID(ctx, path, found) // withholdEnv replaces it, unless it is committed.
		case filter == "lfs" && found.mode.regular():
			var pointer []byte
			if pointer, err = pointerToFile(c.file(path)); err == nil {
				e.id, err = c.snapshot.storeBlob(pointer)
			}
		case filter != "" && found.mode.regular():
			e.id, err = c.placeholderFor(ctx, path, found, Filtered)
		case found.size > maxFile:
			e.id, err = c.placeholderFor(ctx, path, found, Large)
		default:
			plain = append(plain, path)
			continue
		}
		if err != nil {
			return nil, err
		}
		c.edits[path] = e
	}
	return plain, nil
}

// filters returns, for the files that have one, the filter that the user's git would run.
func (c *snapshotter) filters(ctx context.Context, paths []string) (map[string]string, error) {
	configured := map[string]bool{}
	for key, value := range c.repo.config {
		name, ok := strings.CutPrefix(key, "filter.")
		if ok && value != "" && (strings.HasSuffix(name, ".clean") || strings.HasSuffix(name, ".process")) {
			configured[name[:strings.LastIndexByte(name, '.')]] = true
		}
	}
	if len(configured) == 0 || len(paths) == 0 {
		return nil, nil
	}
	filters, err := c.git.attribute(ctx, "filter", paths)
	maps.DeleteFunc(filters, func(_, filter string) bool { return !configured[filter] })
	return filters, err
}

// untouched finds the files whose size and exact times are as the index has
// them. Git rereads a file from the index's own second, and without its filter takes it for changed.
func (c *snapshotter) untouched(ctx context.Context, paths []string) (map[string]bool, error) {
	const maxArguments = 200 // on one command line
	same := map[string]bool{}
	for paths := range slices.Chunk(paths, maxArguments) {
		fields, err := c.git.fields(ctx, nil, append([]string{"--literal-pathspecs", "ls-files", "-z", "--debug", "--"}, paths...)...)
		if err != nil {
			return nil, err
		}
		// Each path is followed by five lines about it, which run into the next path.
		for i, path := 1, ""; i < len(fields); i++ {
			lines := strings.SplitN(fields[i], "\n", 6)
			path = cmp.Or(path, fields[0])
			if now := c.lstat(path); len(lines) == 6 {
				same[path] = now.ctime%1e9 != 0 && lines[0] == fmt.Sprintf("  ctime: %d:%d", now.ctime/1e9, now.ctime%1e9) &&
					strings.HasPrefix(lines[4], fmt.Sprintf("  size: %d\t", uint32(now.size)))
				path = lines[5]
			}
		}
	}
	return same, nil
}

// blobID returns the id that git would give a file, and stores nothing. A file that
// differs from the index by its line ends alone keeps the index's id.
func (c *snapshotter) blobID(ctx context.Context, path string, found stamp) (string, error) {
	format, known := c.snapshot.repo.format, c.index[path].id
	switch {
	case !found.mode.regular():
		target, err := os.Readlink(c.file(path))
		return format.blobID([]byte(target)), err
	case found.size <= maxFile:
		data, err := os.ReadFile(c.file(path))
		switch id, withLF := format.blobID(data), format.blobID(toLF(data)); {
		case known == id || known == withLF:
			return known, err
		case id == withLF || err != nil:
			return id, err
		}
		// Whether the line ends would be kept also depends on the index, which hash-object does not read.
		if _, err := c.git.run(ctx, nil, "update-index", "--add", "--replace", "--info-only", "--", path); err != nil {
			return "", err
		}
		return c.git.line(ctx, "rev-parse", "--verify", ":0:"+path)
	case known == "":
		// Reading an untracked disk image would hold up every run.
		return format.blobID(fmt.Append(nil, found.size, found.mtime)), nil
	}
	file, err := os.Open(c.file(path))
	if err != nil {
		return "", err
	}
	defer file.Close()
	return format.id("blob", found.size, file)
}

// placeholderFor returns the id of a placeholder for a file, unless the index holds that very content.
func (c *snapshotter) placeholderFor(ctx context.Context, path string, found stamp, kind Kind) (string, error) {
	id, err := c.blobID(ctx, path, found)
	if err != nil || id == c.index[path].id {
		return id, err
	}
	s := c.snapshot
	if kind == Filtered && c.onlyRerun(ctx, path, found) {
		s.locked(func() { s.rerunNotebooks = append(s.rerunNotebooks, c.prefix+path) })
		return c.index[path].id, nil
	}
	return s.placeholder(kind, id)
}

// withholdEnv puts a placeholder into Tree for every env file that is not as both HEAD and the base have it.
// So committing such a file leaves the tree of the change as it is.
func (s *Snapshot) withholdEnv(ctx context.Context) (err error) {
	withheld := listing{}
	for _, commit := range slices.Compact([]string{s.Head, s.Base()}) {
		deltas, err := s.deltas(ctx, commit, s.Tree)
		if err != nil {
			return err
		}
		for _, d := range deltas {
			e := d.new
			if !s.repo.isEnv(d.Path) || !e.mode.storable() || e.id == d.old.id || s.sparse[d.Path] == e || withheld[d.Path].mode != 0 {
				continue
			}
			if commit != s.Head {
				s.committedEnv[d.Path] = e
			}
			if e.id, err = s.placeholder(Env, e.id); err != nil {
				return err
			}
			withheld[d.Path] = e
		}
	}
	if len(withheld) > 0 {
		s.Tree, err = s.replace(ctx, s.Tree, withheld)
	}
	return err
}

// placeholder stores a blob that stands for withheld content.
func (s *Snapshot) placeholder(kind Kind, contentID string) (string, error) {
	id, err := s.storeBlob(s.placeholderText(kind, contentID))
	s.locked(func() { s.placeholders[id] = kind })
	return id, err
}

// placeholderText changes with the content, but confirms no guess of it.
func (s *Snapshot) placeholderText(kind Kind, contentID string) []byte {
	return fmt.Appendf(nil, "seconder withholds the content of this %s file (%.16x).\n", kind, s.repo.Masker.Digest(contentID))
}

// onlyRerun reports whether a file is a notebook that was only run again since it was
// staged. Its filter, which is not started here, would strip all that differs.
func (c *snapshotter) onlyRerun(ctx context.Context, path string, found stamp) bool {
	if !hasExtension(path, "ipynb") || !c.index[path].mode.regular() || found.size > maxFile {
		return false
	}
	// What cannot be read is no notebook.
	stored, _ := c.git.run(ctx, nil, "cat-file", "blob", c.index[path].id)
	file, _ := os.ReadFile(c.file(path))
	before, hadOutputs := cellsOf(stored)
	after, _ := cellsOf(file)
	return before != nil && !hadOutputs && reflect.DeepEqual(before, after)
}

// cellsOf returns a notebook's cells without what running it changes, or nil if it is no
// notebook. It decodes into maps, since a struct would also take "Source" for "source".
func cellsOf(data []byte) (cells []map[string]any, hadOutputs bool) {
	var notebook map[string]json.RawMessage
	if json.Unmarshal(data, &notebook) != nil || json.Unmarshal(notebook["cells"], &cells) != nil {
		return nil, false
	}
	for i, cell := range cells {
		outputs, _ := cell["outputs"].([]any)
		metadata, _ := cell["metadata"].(map[string]any)
		hadOutputs = hadOutputs || len(outputs) > 0
		cells[i] = map[string]any{"type": cell["cell_type"], "source": cell["source"], "attachments": cell["attachments"], "tags": metadata["tags"]}
	}
	return cells, hadOutputs
}
