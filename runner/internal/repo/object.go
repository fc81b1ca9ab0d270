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
	"os"
	"path/filepath"
	"strconv"
	"strings"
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

// store adds a blob to the snapshot's own objects.
func (s *Snapshot) store(data []byte) (string, error) {
	id := s.repo.format.blobID(data)
	dir := filepath.Join(s.objects(), id[:2])
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(dir, "tmp_obj_")
	if err != nil {
		return "", err
	}
	// The object lives no longer than the run, so its size does not matter.
	packed, _ := zlib.NewWriterLevel(file, zlib.NoCompression)
	fmt.Fprintf(packed, "blob %d\x00", len(data))
	_, err = packed.Write(data)
	if err := cmp.Or(err, packed.Close(), file.Close()); err != nil {
		return "", err
	}
	return id, os.Rename(file.Name(), filepath.Join(dir, id[2:]))
}

// blobs reads the content of files in one process, by id.
func (s *Snapshot) blobs(ctx context.Context, files []entry) (map[string][]byte, error) {
	blobs, total := map[string][]byte{}, 0
	return blobs, s.eachBlob(ctx, files, maxBlobs+1, func(id string, data []byte) error {
		if total += len(data); total > maxBlobs {
			return fmt.Errorf("the files of this change hold more than %d MB; split it", maxBlobs>>20)
		}
		blobs[id] = data
		return nil
	})
}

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
