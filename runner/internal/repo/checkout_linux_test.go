package repo

import (
	"errors"
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAKeptCheckoutCarriesNoExtendedAttribute(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "mkdir dir; echo f >dir/f\n"+committed)
	s := w.snapshot()
	for _, path := range []string{"a.txt", "dir", "."} {
		c := w.checkout(s, CheckoutOptions{})
		err := unix.Setxattr(filepath.Join(c.Work, path), "user.note", []byte("for the next run"), 0)
		if errors.Is(err, unix.ENOTSUP) {
			t.Skip("the file system has no extended attributes")
		}
		w.check(errors.Join(err, c.Release()))
		c = w.checkout(s, CheckoutOptions{})
		if _, err := unix.Getxattr(filepath.Join(c.Work, path), "user.note", nil); !errors.Is(err, unix.ENODATA) {
			t.Errorf("reading the attribute of %s gave %v", path, err)
		}
		w.check(c.Release())
	}
}
