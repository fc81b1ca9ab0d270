package repo

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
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

	"seconder/internal/wipe"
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
	_, err := io.Copy(h, io.LimitReader(content, size)) // The limit keeps the buffer small.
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

// A store is a scratch folder with git objects of its own. Its git also reads those of the repository.
type store struct {
	repo   *Repo
	dir    string
	git    git
	stored sync.Map // the ids of objects that need not be stored again
}

func (r *Repo) newStore() (*store, error) {
	dir, err := scratchFolder(r.env)
	if err != nil {
		return nil, err
	}
	s := &store{repo: r, dir: dir}
	s.git = s.gitFor(r)
	return s, nil
}

// Close deletes the objects. Checkouts that were made from them must be released first.
func (s *store) Close() error { return wipe.All(s.dir) }

func (s *store) objects() string { return filepath.Join(s.dir, "objects") }

// tempName returns a new path, which goes with the store.
func (s *store) tempName() string { return filepath.Join(s.dir, rand.Text()) }

// gitFor makes a git folder that stands in for a repository's own, and names no program and no remote.
func (s *store) gitFor(r *Repo) git {
	dir := s.tempName()
	env := slices.DeleteFunc(slices.Clone(r.env), func(pair string) bool { return strings.HasPrefix(pair, "GIT_") }).With(
		"GIT_DIR="+dir, "GIT_OBJECT_DIRECTORY="+s.objects(), "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_SHALLOW_FILE="+filepath.Join(s.repo.commonDir, "shallow"))
	const config = "[core]\nfsync = none\nlooseCompression = 1\nquotePath = false\n[checkout]\nworkers = 0\n" + javascriptDriver
	err := writeFiles(dir, map[string][]byte{
		"HEAD":         []byte("ref: refs/heads/none\n"),
		"refs/":        nil,
		"config":       r.configFile(s.repo.format, config),
		"info/exclude": r.excludes(),
		// Only its content may make a file binary, or an attribute could hide a change from review.
		"info/attributes": append(r.ownAttributes(), "* !diff\n"+diffDrivers()...),
		"attributes":      r.globalAttributes(),
	})
	g := git{dir: dir, env: env, err: cmp.Or(err, s.borrow(r))}
	return g.with("core.attributesFile="+filepath.Join(dir, "attributes"), "core.excludesFile="+os.DevNull)
}

// borrow lets git read a repository's objects, unless another hash function names them.
func (s *store) borrow(r *Repo) error {
	if err := writeFiles(s.objects(), map[string][]byte{"info/": nil, "pack/": nil}); err != nil || r.format != s.repo.format {
		return err
	}
	list, err := os.OpenFile(filepath.Join(s.objects(), "info", "alternates"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(list, quote(filepath.Join(r.commonDir, "objects")))
	return cmp.Or(err, list.Close())
}

func (s *store) storeBlob(data []byte) (string, error) { return s.storeObject("blob", data) }

// zlibWriters are reused, since each takes most of a megabyte. An object lives no longer than the run, so they do not compress.
var zlibWriters sync.Pool

func (s *store) storeObject(kind string, data []byte) (string, error) {
	id, _ := s.repo.format.id(kind, int64(len(data)), bytes.NewReader(data))
	if _, known := s.stored.Load(id); known {
		return id, nil
	}
	w, ok := zlibWriters.Get().(*zlib.Writer)
	if !ok {
		w, _ = zlib.NewWriterLevel(nil, zlib.NoCompression)
	}
	defer zlibWriters.Put(w)
	var object bytes.Buffer // Writing to it cannot fail.
	w.Reset(&object)
	fmt.Fprintf(w, "%s %d\x00", kind, len(data))
	_, _ = w.Write(data)
	err := cmp.Or(w.Close(), createFrom(s.objectFile(id), &object))
	if err == nil {
		s.stored.Store(id, true)
	}
	return id, err
}

// objectFile is where an object is, if it was stored outside a pack.
func (s *store) objectFile(id string) string { return filepath.Join(s.objects(), id[:2], id[2:]) }

// blobs returns the content of files by id, each up to a limit.
func (s *store) blobs(ctx context.Context, files []entry, limit int64) (map[string][]byte, error) {
	blobs, total := map[string][]byte{}, int64(0)
	err := s.streamBlobs(ctx, files, func(id string, size int64, content io.Reader) (err error) {
		if total += min(size, limit); total > maxBlobs {
			return fmt.Errorf("the files of this change hold more than %d MB; split it", maxBlobs>>20)
		}
		blobs[id], err = readFirst(content, min(size, limit))
		return err
	})
	return blobs, err
}

// contents is blobs by path.
func (s *store) contents(ctx context.Context, files listing, limit int64) (map[string][]byte, error) {
	blobs, err := s.blobs(ctx, slices.Collect(maps.Values(files)), limit)
	contents := map[string][]byte{}
	for path, e := range files {
		contents[path] = blobs[e.id]
	}
	return contents, err
}

func readFirst(content io.Reader, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(content, data)
	return data, err
}

// unlimited is the limit at which contents reads whole files or fails.
const unlimited = maxBlobs + 1

var errLacksObject = errors.New("the repository lacks an object")

// streamBlobs calls read once with each content among the files. If some are missing, it reads the others and returns errLacksObject.
func (s *store) streamBlobs(ctx context.Context, files []entry, read func(id string, size int64, content io.Reader) error) (lacking error) {
	var ids []string
	for _, file := range files {
		if file.mode.storable() {
			ids = append(ids, file.id)
		}
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	readSome := func(out *bufio.Reader) error {
		for len(ids) > 0 {
			id := ids[0]
			ids = ids[1:]
			header, err := out.ReadString('\n')
			if err != nil {
				return err
			}
			content := &io.LimitedReader{R: out}
			if content.N, err = strconv.ParseInt(strings.TrimSpace(header), 10, 64); err != nil {
				lacking = fmt.Errorf("%w (%s); in a partial clone, check its file out first", errLacksObject, id)
				continue
			}
			if err := read(id, content.N, content); err != nil || content.N > maxInMemory {
				return cmp.Or(err, errEnough) // Git cannot skip the rest of a large file, so it is started again behind it.
			}
			if _, err := out.Discard(int(content.N) + 1); err != nil {
				return err
			}
		}
		return nil
	}
	for len(ids) > 0 {
		if err := s.git.streaming().stream(ctx, asLines(ids), readSome, "cat-file", "--batch=%(objectsize)", "--buffer"); err != nil {
			return err
		}
	}
	return lacking
}

// pack copies objects into the store at dir. It keeps the deltas that they have among themselves, and seeks no others.
func (s *store) pack(ctx context.Context, ids []string, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "pack"), 0o700); err != nil || len(ids) == 0 {
		return err
	}
	g := s.git.with("pack.compression=0")
	g.env = g.env.With("GIT_OBJECT_DIRECTORY="+dir, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quote(s.objects()))
	_, err := g.run(ctx, asLines(ids), "pack-objects", "--quiet", "--window=0", "--delta-base-offset", filepath.Join(dir, "pack", "pack"))
	return err
}

// describeObjects returns, by id, one of git cat-file's facts for each of the objects, or "missing".
func (s *store) describeObjects(ctx context.Context, fact string, ids []string) (map[string]string, error) {
	facts := make(map[string]string, len(ids))
	if len(ids) == 0 {
		return facts, nil
	}
	out, err := s.git.run(ctx, asLines(ids), "cat-file", "--buffer", "--batch-check=%(objectname) "+fact)
	for line := range strings.Lines(string(out)) {
		id, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		facts[id] = value
	}
	return facts, err
}
