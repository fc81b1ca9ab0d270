package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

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

// scanKey has all that decides what is secret in a version of a file.
type scanKey struct {
	id     string
	kind   secret.Kind
	exempt bool
}

func (r *Repo) secretKind(path string) secret.Kind { return secret.KindOf(path, r.Exempt) }

// scan returns, by path, those of the files that hold secrets. It passes over blobs that a partial clone lacks.
func (s *Snapshot) scan(ctx context.Context, files listing) (map[string]scan, error) {
	keys, unread := map[string]scanKey{}, map[string][]scanKey{}
	for path, e := range files {
		key := scanKey{e.id, s.repo.secretKind(path), s.repo.Exempt.Covers(path)}
		if _, known := s.scans.Load(key); e.mode.regular() {
			if keys[path] = key; !known && !slices.Contains(unread[e.id], key) {
				unread[e.id] = append(unread[e.id], key)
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

// scanBlobs fills s.scans for these keys, which are given by id.
func (s *Snapshot) scanBlobs(ctx context.Context, keys map[string][]scanKey) error {
	sizes, err := s.describeObjects(ctx, "%(objectsize)", slices.Collect(maps.Keys(keys)))
	var blobs []entry
	for id, text := range sizes {
		if size, _ := strconv.Atoi(text); size <= maxScanned {
			blobs = append(blobs, entry{modeFile, id})
			continue
		}
		for _, key := range keys[id] {
			if key.kind != secret.None && err == nil {
				var placeholder string
				placeholder, err = s.store(s.placeholderText(Env, id))
				s.scans.Store(key, scan{id: placeholder, hidden: true})
			}
		}
	}
	if err != nil {
		return err
	}
	return s.eachBlob(ctx, blobs, maxScanned, func(id string, data []byte) (err error) {
		// Without its NULs, UTF-16 reads as ASCII.
		text, binary := string(data), bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0 // as git judges
		if binary {
			text = strings.ReplaceAll(text, "\x00", "")
		}
		for _, key := range keys[id] {
			if key.exempt {
				s.repo.Masker.Allow(text)
			}
			var result scan
			switch masked, tokens := s.repo.Masker.File(key.kind, text); {
			case binary && (key.kind != secret.None || masked != text):
				result = scan{id, true, tokens} // A diff shows no binary file, unless it is made text and masked first.
			case masked != text:
				result.tokens = tokens
				if result.id, err = s.store([]byte(masked)); err != nil {
					return err
				}
			}
			s.scans.Store(key, result)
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
	for path, found := range c.touched {
		// A large file is held in memory only if it was given with masks.
		if e := c.result[path]; e.mode.regular() && (found.size <= maxScanned || c.files[path].form == masked) {
			blobs, paths[e.id] = append(blobs, e), append(paths[e.id], path)
		}
	}
	return s.eachBlob(ctx, blobs, maxFile, func(id string, data []byte) error {
		given := string(data)
		for _, path := range paths[id] {
			kind := s.repo.secretKind(path)
			text, safe := s.repo.Masker.Restore(kind, given)
			if text == given {
				continue
			}
			// A secret file that the builder made, or was given as it is, is not masked for it later either.
			if !safe || kind != secret.None && c.files[path].form != masked {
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
