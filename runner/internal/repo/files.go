package repo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"seconder/internal/wipe"
)

// emptyFolder deletes all that a folder holds, except the named entries.
func emptyFolder(dir string, except ...string) error {
	var doomed []string
	err := walk(context.Background(), dir, func(name string, _ stamp) bool {
		if !slices.Contains(except, name) {
			doomed = append(doomed, name)
		}
		return false
	})
	for _, name := range doomed {
		err = cmp.Or(err, wipe.All(filepath.Join(dir, name)))
	}
	return err
}

// writeFiles makes private files in dir, and folders for the names that end in a slash.
func writeFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		folder, base := filepath.Split(name)
		err := os.MkdirAll(filepath.Join(dir, folder), 0o700)
		if err == nil && !strings.HasSuffix(name, "/") {
			err = os.WriteFile(filepath.Join(dir, folder, base), data, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// createFrom writes a private file, which appears only once it is whole.
func createFrom(file string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(file), "tmp_")
	if err != nil {
		return err
	}
	_, err = io.Copy(draft, content)
	if err = cmp.Or(err, draft.Close()); err == nil {
		err = os.Rename(draft.Name(), file)
	}
	if err != nil {
		os.Remove(draft.Name())
	}
	return err
}

// save writes a value in gob, which unlike JSON keeps paths and contents byte for byte.
func save[T any](file string, value T) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(value); err != nil {
		return err
	}
	return maybe.WriteFile(file, data.Bytes(), 0o600)
}

func load[T any](file string) (value T, err error) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = gob.NewDecoder(bytes.NewReader(data)).Decode(&value)
	}
	if err != nil {
		return value, fmt.Errorf("read %q: %w", file, err)
	}
	return value, nil
}
