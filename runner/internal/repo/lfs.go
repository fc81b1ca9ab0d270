package repo

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// An LFS pointer starts so, and unless it has extensions its size is within these bounds.
const (
	pointerStart           = "version https://git-lfs.github.com/spec/v1\n"
	minPointer, maxPointer = 126, 145
)

func isPointer(data []byte) bool {
	return len(data) < 1024 && bytes.HasPrefix(data, []byte(pointerStart))
}

// pointerTo returns what git-lfs would store for this content.
func pointerTo(content io.Reader) ([]byte, error) {
	start, err := io.ReadAll(io.LimitReader(content, 1024))
	if err != nil || len(start) == 0 || isPointer(start) {
		return start, err
	}
	sum := sha256.New()
	size, err := io.Copy(sum, io.MultiReader(bytes.NewReader(start), content))
	return fmt.Appendf(nil, "%soid sha256:%x\nsize %d\n", pointerStart, sum.Sum(nil), size), err
}

func pointerToFile(root *os.Root, file string) (pointer []byte, err error) {
	_, err = readFile(root, file, func(_ int64, content io.Reader) (err error) {
		pointer, err = pointerTo(content)
		return err
	})
	return pointer, err
}

func (s *Snapshot) storePointer(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	pointer, err := pointerTo(file)
	if err != nil {
		return "", err
	}
	return s.storeBlob(pointer)
}

// resolvePointer replaces a file that was just written, if it is an LFS
// pointer, with the user's copy of its content, if they have one.
func (c *Checkout) resolvePointer(path string, size int64) (form, error) {
	if size < minPointer || size > maxPointer {
		return formPlain, nil
	}
	file := filepath.Join(c.Work, path)
	pointer, err := os.ReadFile(file)
	if err != nil || !isPointer(pointer) {
		return formPlain, err
	}
	source := filepath.Join(c.snapshot.repo.Top, path)
	if found, _ := lstat(source); !found.mode.regular() || !bytes.HasSuffix(pointer, fmt.Appendf(nil, "\nsize %d\n", found.size)) {
		return formPlain, nil
	}
	content, err := os.Open(source)
	if err != nil {
		return formPlain, err
	}
	defer content.Close()
	out, err := os.Create(file)
	if err != nil {
		return formPlain, err
	}
	copied, err := pointerTo(io.TeeReader(content, out))
	if err := cmp.Or(err, out.Close()); err != nil {
		return formPlain, err
	}
	if !bytes.Equal(copied, pointer) {
		return formPlain, os.WriteFile(file, pointer, 0)
	}
	return formLFSContent, nil
}
