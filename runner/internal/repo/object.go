package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Limits on what is held in memory or put into a patch.
const (
	maxFile     = 100 << 20   // an uncommitted file
	maxWork     = 256 << 20   // all the files that a builder changed
	maxBlobs    = 2 * maxWork // those, before and after
	maxInMemory = 8 << 20     // a file whose lines are looked at; a larger one is only passed along
)

// objectFormat names the hash function of a repository.
type objectFormat string

func (f objectFormat) hash() hash.Hash {
	if f == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// id returns the name that git gives to an object of this type and content.
func (f objectFormat) id(kind string, size int64, content io.Reader) (string, error) {
	h := f.hash()
	fmt.Fprintf(h, "%s %d\x00", kind, size)
	_, err := io.Copy(h, content)
	return hex.EncodeToString(h.Sum(nil)), err
}

func (f objectFormat) blobID(data []byte) string {
	id, _ := f.id("blob", int64(len(data)), bytes.NewReader(data))
	return id
}

func (f objectFormat) emptyTree() string {
	id, _ := f.id("tree", 0, strings.NewReader(""))
	return id
}

// storeBlob adds a blob to the snapshot's own objects.
func (s *Snapshot) storeBlob(data []byte) (string, error) { return s.storeObject("blob", data) }

// zlibWriters are reused, since each takes most of a megabyte. An object lives no longer than the run, so they do not compress.
var zlibWriters sync.Pool

func (s *Snapshot) storeObject(kind string, data []byte) (string, error) {
	id, _ := s.repo.format.id(kind, int64(len(data)), bytes.NewReader(data))
	if _, known := s.stored.Load(id); known {
		return id, nil
	}
	w, ok := zlibWriters.Get().(*zlib.Writer)
	if !ok {
		w, _ = zlib.NewWriterLevel(nil, zlib.NoCompression)
	}
	defer zlibWriters.Put(w)
	err := create(s.objectFile(id), func(file io.Writer) error {
		w.Reset(file)
		fmt.Fprintf(w, "%s %d\x00", kind, len(data))
		_, err := w.Write(data)
		return cmp.Or(err, w.Close())
	})
	if err == nil {
		s.stored.Store(id, true)
	}
	return id, err
}

// objectFile is where an object is, if the snapshot has stored it outside a pack.
func (s *Snapshot) objectFile(id string) string { return filepath.Join(s.objects(), id[:2], id[2:]) }

// contents reads files in one process, each up to a limit, and returns them by path.
func (s *Snapshot) contents(ctx context.Context, files listing, limit int) (map[string][]byte, error) {
	blobs, total := map[string][]byte{}, 0
	err := s.eachBlob(ctx, slices.Collect(maps.Values(files)), limit, func(id string, data []byte) error {
		if total += len(data); total > maxBlobs {
			return fmt.Errorf("the files of this change hold more than %d MB; split it", maxBlobs>>20)
		}
		blobs[id] = data
		return nil
	})
	contents := map[string][]byte{}
	for path, e := range files {
		contents[path] = blobs[e.id]
	}
	return contents, err
}

// unlimited is the limit at which contents reads whole files or fails.
const unlimited = maxBlobs + 1

// eachBlob calls do once with each content among the files, or with its first limit bytes.
func (s *Snapshot) eachBlob(ctx context.Context, files []entry, limit int, do func(id string, data []byte) error) error {
	return s.streamBlobs(ctx, files, func(id string, size int64, content io.Reader) error {
		data := make([]byte, min(size, int64(limit)))
		if _, err := io.ReadFull(content, data); err != nil {
			return err
		}
		return do(id, data)
	})
}

// streamBlobs calls read once with each content among the files.
func (s *Snapshot) streamBlobs(ctx context.Context, files []entry, read func(id string, size int64, content io.Reader) error) error {
	seen := map[string]bool{}
	var ids []byte
	for _, file := range files {
		if !seen[file.id] && file.mode != 0 && file.mode != modeSubmodule {
			seen[file.id], ids = true, append(ids, file.id+"\n"...)
		}
	}
	if len(seen) == 0 {
		return nil
	}
	return s.git.streaming().stream(ctx, ids, func(out *bufio.Reader) error {
		for range len(seen) {
			header, err := out.ReadString('\n')
			words := strings.Fields(header) // id, type, size
			if err != nil || len(words) != 3 {
				return fmt.Errorf("the repository lacks an object (%s); in a partial clone, check its file out first", strings.TrimSpace(header))
			}
			size, _ := strconv.ParseInt(words[2], 10, 64)
			content := &io.LimitedReader{R: out, N: size}
			if err := read(words[0], size, content); err != nil {
				return err
			}
			if _, err := out.Discard(int(content.N) + 1); err != nil {
				return err
			}
		}
		return nil
	}, "cat-file", "--batch", "--buffer")
}

// describeObjects returns one of git cat-file's facts for each of the objects that exists, by id.
func (s *Snapshot) describeObjects(ctx context.Context, fact string, ids []string) (map[string]string, error) {
	facts := make(map[string]string, len(ids))
	if len(ids) == 0 {
		return facts, nil
	}
	out, err := s.git.run(ctx, asLines(ids), "cat-file", "--buffer", "--batch-check=%(objectname) "+fact)
	for line := range strings.Lines(string(out)) {
		if id, value, _ := strings.Cut(strings.TrimSpace(line), " "); value != "missing" {
			facts[id] = value
		}
	}
	return facts, err
}

// pack copies objects into the store at dir. It keeps the deltas that they have among themselves, and seeks no others.
func (s *Snapshot) pack(ctx context.Context, ids []string, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "pack"), 0o700); err != nil || len(ids) == 0 {
		return err
	}
	g := s.git.reading(append([]string{s.objects()}, s.stores...)).with("pack.compression=0")
	g.env = g.env.With("GIT_OBJECT_DIRECTORY=" + dir)
	_, err := g.run(ctx, asLines(ids), "pack-objects", "--quiet", "--window=0", "--delta-base-offset", filepath.Join(dir, "pack", "pack"))
	return err
}

func (s *Snapshot) objects() string { return filepath.Join(s.dir, "objects") }
