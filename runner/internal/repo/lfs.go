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

func pointerToFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|noWait, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return pointerTo(file)
}

// resolvePointer replaces a file that was just written, if it is an LFS
// pointer, with the user's copy of its content, if they have one.
func (c *Checkout) resolvePointer(path string, found stamp) (result form, err error) {
	if found.size < minPointer || found.size > maxPointer {
		return formPlain, nil
	}
	file := filepath.Join(c.Work, path)
	pointer, err := os.ReadFile(file)
	if err != nil || !isPointer(pointer) {
		return formPlain, err
	}
	_, err = readFile(c.snapshot.repo.Top, path, func(size int64, content io.Reader) error {
		if !bytes.HasSuffix(pointer, fmt.Appendf(nil, "\nsize %d\n", size)) {
			return nil
		}
		out, err := os.Create(file)
		if err != nil {
			return err
		}
		copied, err := pointerTo(io.TeeReader(content, out))
		if err := cmp.Or(err, out.Close()); err != nil || !bytes.Equal(copied, pointer) {
			return cmp.Or(err, os.WriteFile(file, pointer, 0))
		}
		result = formLFSContent
		return nil
	})
	return result, err
}
