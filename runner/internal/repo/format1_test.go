package repo

import (
	"path/filepath"
	"testing"
)

func TestAFormat1PatchMergesWithoutItsObjects(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "seq 0 9 >a.txt; echo b | tee moved.txt >c.txt; echo f >d; echo unique >there.txt; commit")
	file := func(text string) fileContent { return fileContent{modeFile, []byte(text)} }
	w.check(save(w.patch+".blobs", []format1Edit{
		{Path: "a.txt", Before: file("1\n2\n3\n4\n5\n6\n7\n8\n9\n"), After: file("1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n")},
		{Path: "e.txt", From: "c.txt", Before: file("b\n"), After: file("b\n")},
		{Path: "d", Before: file("f\n")},
		{Path: "d/f", After: file("inner\n")},
		{Path: "here.txt", Before: file("unique\n"), After: file("unique\nmore\n"), Unique: true},
	}))
	before := w.state(w.top)
	merged, err := w.snapshot().Merge(t.Context(), w.patch)
	w.check(err)
	w.apply()
	w.sh("seq 0 10 | cmp - a.txt; test -e e.txt; test ! -e c.txt; test -e moved.txt; grep -q inner d/f; grep -q more there.txt")
	w.equal("the tree after apply", w.snapshot().Tree, merged)
	w.undo()
	w.unchanged("after undo", w.top, before)
}

func TestAFormat1PatchStaysInTheWorkTree(t *testing.T) {
	t.Parallel()
	w := newWorld(t, committed)
	for _, path := range []string{"../new", ".git/hooks/new", filepath.Join(w.base, "new")} {
		w.check(save(w.patch+".blobs", []format1Edit{{Path: path, After: fileContent{modeFile, nil}}}))
		_, err := w.snapshot().Merge(t.Context(), w.patch)
		w.failsWith(err, "not a path that git allows")
	}
}
