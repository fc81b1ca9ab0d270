package repo

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"seconder/internal/secret"
)

// maxScanned bounds a file that is searched for secrets.
const maxScanned = 16 << 20

// A scanResult is what was found in a version of a file that holds secrets.
type scanResult struct {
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

// scan returns, for each listing, those of its files that hold secrets. It passes over blobs that a partial clone lacks.
func (s *Snapshot) scan(ctx context.Context, listings ...listing) ([]map[string]scanResult, error) {
	s.scanning.Lock()
	defer s.scanning.Unlock()
	keyOf := func(path string, e entry) scanKey {
		return scanKey{e.id, s.repo.secretKind(path), s.repo.Exempt.Covers(path)}
	}
	unread := map[string][]scanKey{}
	for _, files := range listings {
		for path, e := range files {
			key := keyOf(path, e)
			if _, known := s.scans[key]; !known && e.mode.regular() && !slices.Contains(unread[e.id], key) {
				unread[e.id] = append(unread[e.id], key)
			}
		}
	}
	err := s.scanBlobs(ctx, unread)
	found := make([]map[string]scanResult, len(listings))
	for i, files := range listings {
		found[i] = map[string]scanResult{}
		for path, e := range files {
			if result := s.scans[keyOf(path, e)]; e.mode.regular() && result.id != "" {
				found[i][path] = result
			}
		}
	}
	return found, err
}

// scanBlobs fills s.scans for these keys, which are given by id.
func (s *Snapshot) scanBlobs(ctx context.Context, keys map[string][]scanKey) error {
	var blobs []entry
	for id := range keys {
		blobs = append(blobs, entry{modeFile, id})
	}
	err := s.streamBlobs(ctx, blobs, func(id string, size int64, content io.Reader) (err error) {
		var data []byte
		if size <= maxScanned {
			if data, err = readFirst(content, size); err != nil {
				return err
			}
		}
		// Without its NULs, UTF-16 reads as ASCII.
		text, binary := string(data), isBinary(data)
		if binary {
			text = strings.ReplaceAll(text, "\x00", "")
		}
		for _, key := range keys[id] {
			if key.exempt {
				s.repo.Masker.Allow(text)
			}
			var result scanResult
			switch masked, tokens := s.repo.Masker.File(key.kind, text); {
			case size > maxScanned && key.kind != secret.None:
				result.hidden = true
				result.id, err = s.storeBlob(s.placeholderText(Env, id))
			case binary && (key.kind != secret.None || masked != text):
				result = scanResult{id, true, tokens} // A diff shows no binary file, unless it is made text and masked first.
			case masked != text:
				result.tokens = tokens
				result.id, err = s.storeBlob([]byte(masked))
			}
			if err != nil {
				return err
			}
			s.scans[key] = result
		}
		return nil
	})
	if errors.Is(err, errLacksObject) {
		return nil
	}
	return err
}

// withMasks returns the files with the blobs that a scan has found for them.
func (l listing) withMasks(found map[string]scanResult) listing {
	files := maps.Clone(l)
	for path, result := range found {
		files[path] = entry{files[path].mode, result.id}
	}
	return files
}

// maskedTrees stores both sides of a change with masks in place of their secrets.
func (s *Snapshot) maskedTrees(ctx context.Context, before, after listing) (from, to string, err error) {
	found, err := s.scan(ctx, before, after)
	from, to, storeErr := s.storeSides(before.withMasks(found[0]), after.withMasks(found[1]))
	return from, to, cmp.Or(err, storeErr)
}

// withholds reports whether no model may see any of a changed file: an env file, or another secret file
// that the change adds, unless a builder wrote it. Tracked settings and scripts are there to be reviewed.
func (s *Snapshot) withholds(d Change) bool {
	kind := s.repo.secretKind(d.Path)
	reviewed := (kind == secret.Config || kind == secret.Script) && s.tracked[d.Path].mode != 0
	return kind == secret.Env || kind != secret.None && !reviewed && d.old.mode == 0 && !s.isBuilderFile(d.new)
}

// noteBuilderFile remembers a secret file that a builder wrote, as opposed to one of the user's.
func (s *Snapshot) noteBuilderFile(file string, e entry) {
	if s.repo.secretKind(file) != secret.None {
		s.builderFiles.Store(e, true)
	}
}

func (s *Snapshot) isBuilderFile(e entry) bool {
	_, own := s.builderFiles.Load(e)
	return own
}

func (r *Repo) isEnv(path string) bool { return secret.IsEnv(path, r.Exempt) }

func (r *Repo) hasEnv(files listing) bool {
	for path := range files {
		if r.isEnv(path) {
			return true
		}
	}
	return false
}

// isWithheld reports whether a file is an env file, or a placeholder.
func (s *Snapshot) isWithheld(path string, e entry) bool {
	return s.repo.isEnv(path) || s.placeholders[e.id] != ""
}
