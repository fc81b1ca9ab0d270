package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"seconder/internal/secret"
)

// maxScanned bounds a file that is searched for secrets.
const maxScanned = 16 << 20

// A scan is what was found in a version of a file that holds secrets.
type scan struct {
	id     string // of the blob that may be shown in its place
	hidden bool   // it is binary or too large to be masked, and stays out of a checkout
	tokens []secret.Token
}

// scanKey has a file's kind, since that decides which of its values are secret.
type scanKey struct {
	kind secret.Kind
	id   string
}

func (r *Repo) secretKind(path string) secret.Kind { return secret.KindOf(path, r.Exempt) }

// scan returns, by path, those of the files that hold secrets. It passes over blobs that a partial clone lacks.
func (s *Snapshot) scan(ctx context.Context, files listing) (map[string]scan, error) {
	keys, unread := map[string]scanKey{}, map[string][]secret.Kind{}
	for path, e := range files {
		key := scanKey{s.repo.secretKind(path), e.id}
		if _, known := s.scans.Load(key); e.mode.regular() {
			if keys[path] = key; !known {
				unread[e.id] = append(unread[e.id], key.kind)
			}
		}
	}
	if err := s.scanBlobs(ctx, unread); err != nil {
		return nil, err
	}
	found := map[string]scan{}
	for path, key := range keys {
		if result, known := s.scans.Load(key); known && result.(scan).id != "" {
			found[path] = result.(scan)
		}
	}
	return found, nil
}

// scanBlobs fills s.scans, given the kinds of file that each blob is.
func (s *Snapshot) scanBlobs(ctx context.Context, kinds map[string][]secret.Kind) error {
	sizes, err := s.describeObjects(ctx, "%(objectsize)", slices.Collect(maps.Keys(kinds)))
	var blobs []entry
	for id, text := range sizes {
		if size, _ := strconv.Atoi(text); size <= maxScanned {
			blobs = append(blobs, entry{modeFile, id})
			continue
		}
		for _, kind := range kinds[id] {
			if kind != secret.None && err == nil {
				var placeholder string
				placeholder, err = s.store(s.placeholderText(Env, id))
				s.scans.Store(scanKey{kind, id}, scan{id: placeholder, hidden: true})
			}
		}
	}
	if err != nil {
		return err
	}
	return s.eachBlob(ctx, blobs, maxScanned, func(id string, data []byte) (err error) {
		binary := bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 // as git judges
		if binary {
			data = bytes.ReplaceAll(data, []byte{0}, nil) // UTF-16 then reads as ASCII.
		}
		for _, kind := range slices.Compact(kinds[id]) {
			var result scan
			switch masked, tokens := s.repo.Masker.File(kind, string(data)); {
			case binary && (kind != secret.None || masked != string(data)):
				result = scan{id, true, tokens} // A diff shows no binary file, unless it is made text and masked first.
			case masked != string(data):
				result.tokens = tokens
				if result.id, err = s.store([]byte(masked)); err != nil {
					return err
				}
			}
			s.scans.Store(scanKey{kind, id}, result)
		}
		return nil
	})
}

// masked returns the files with masks in place of their secrets.
func (s *Snapshot) masked(ctx context.Context, files listing) (listing, error) {
	found, err := s.scan(ctx, files)
	files = maps.Clone(files)
	for path, result := range found {
		files[path] = entry{files[path].mode, result.id}
	}
	return files, err
}

func (s *Snapshot) buildMasked(ctx context.Context, files listing) (string, error) {
	files, err := s.masked(ctx, files)
	if err != nil {
		return "", err
	}
	return s.build(ctx, files)
}

// maskedSuffix names the copy of a patch with masks for its secrets. The patch itself must keep them, or it would not apply.
const maskedSuffix = ".masked"

// saveMaskedPatch writes that copy, if the files of the patch hold any secret.
func (s *Snapshot) saveMaskedPatch(ctx context.Context, deltas []delta, file string) error {
	before, after := listing{}, listing{}
	for _, d := range deltas {
		before.put(d.path, d.old)
		after.put(d.path, d.new)
	}
	old, oldErr := s.scan(ctx, before)
	found, err := s.scan(ctx, after)
	if err := cmp.Or(oldErr, err); err != nil || len(old)+len(found) == 0 {
		return err
	}
	from, fromErr := s.buildMasked(ctx, before)
	to, err := s.buildMasked(ctx, after)
	return cmp.Or(fromErr, err, s.git.stream(ctx, nil, func(out *bufio.Reader) error { return create(file+maskedSuffix, out) },
		"diff-tree", "-r", "--patch", "--find-renames", from, to))
}

// MaskedPatch returns the file that a report may show of a saved patch.
func MaskedPatch(file string) string {
	if found, _ := lstat(file + maskedSuffix); found.mode != 0 {
		return file + maskedSuffix
	}
	return file
}

// withholds reports whether no model may see any of a changed file: an env file,
// or another secret file that the change adds, unless a builder wrote it.
func (s *Snapshot) withholds(d delta) bool {
	kind := s.repo.secretKind(d.path)
	return kind == secret.Env || kind != secret.None && d.old.mode == 0 && !s.isOwn(d.new)
}

// noteOwn remembers a secret file that a builder wrote, as opposed to one of the user's.
func (s *Snapshot) noteOwn(file string, e entry) {
	if s.repo.secretKind(file) != secret.None {
		s.own.Store(e, true)
	}
}

func (s *Snapshot) isOwn(e entry) bool {
	_, own := s.own.Load(e)
	return own
}

// unmask puts the secrets back into the files that the builder touched.
func (c *collection) unmask(ctx context.Context) error {
	s := c.snapshot
	if !s.repo.Masker.Used() {
		return nil
	}
	var blobs []entry
	paths := map[string][]string{} // by id
	for path := range c.touched {
		e := c.result[path]
		blobs, paths[e.id] = append(blobs, e), append(paths[e.id], path)
	}
	return s.eachBlob(ctx, blobs, maxFile, func(id string, data []byte) error {
		if !bytes.Contains(data, []byte(secret.MaskPrefix)) {
			return nil
		}
		for _, path := range paths[id] {
			kind := s.repo.secretKind(path)
			text, safe := s.repo.Masker.Restore(kind, string(data))
			// A builder sees its own secret files as they are.
			if text != string(data) && (!safe || !c.result[path].mode.regular() || kind != secret.None && (c.base[path].mode == 0 || s.isOwn(c.base[path]) && c.files[path].form != masked)) {
				c.omit(path, "it would put a masked secret where a model could read it")
				continue
			}
			restored, err := s.store([]byte(text))
			if err != nil {
				return err
			}
			c.result[path] = entry{c.result[path].mode, restored}
		}
		return nil
	})
}
