package repo

import (
	"os"
	"strconv"
	"strings"
)

// form is the way in which a file of the tree is in a checkout.
type form byte

const (
	formPlain      form = iota
	formHidden          // not at all
	formLinkAsFile      // a link, as a plain file that holds its target
	formLFSContent      // an LFS pointer, as the content that it names
	formMasked          // with masks for its secrets
)

// checkoutFile is a file of the tree, and how it was left in a checkout.
type checkoutFile struct {
	entry
	form  form
	stamp stamp
}

// manifest is the runner's own account of a checkout, out of the agent's reach.
type manifest struct {
	files      map[string]checkoutFile
	conversion string // a digest of all that decides how git writes a blob out
	saved      bool   // the file on disk says the same
}

const manifestVersion = "1 "

// save writes the files that a later run may keep.
func (m *manifest) save(file string) error {
	if m.saved {
		return nil
	}
	out := append(make([]byte, 0, 128*len(m.files)), manifestVersion+m.conversion+"\x00"...)
	for path, p := range m.files {
		if p.form == formHidden || p.form == formMasked {
			continue
		}
		for _, number := range [...]int64{int64(p.mode), int64(p.form), p.stamp.size, p.stamp.mtime, p.stamp.ctime, p.stamp.inode} {
			out = append(strconv.AppendInt(out, number, 16), ' ')
		}
		out = append(append(append(append(out, p.id...), ' '), path...), 0)
	}
	return os.WriteFile(file, out, 0o600)
}

// readManifest takes a missing or damaged manifest as empty: the files are then written anew.
func readManifest(file string) manifest {
	data, _ := os.ReadFile(file)
	lines := strings.Split(string(data), "\x00")
	conversion, known := strings.CutPrefix(lines[0], manifestVersion)
	m := manifest{files: make(map[string]checkoutFile, len(lines)), conversion: conversion, saved: known}
	for i := 1; known && i < len(lines)-1; i++ {
		var numbers [6]int64
		rest, word := lines[i], ""
		for n := range numbers {
			word, rest, _ = strings.Cut(rest, " ")
			numbers[n], _ = strconv.ParseInt(word, 16, 64)
		}
		id, path, _ := strings.Cut(rest, " ")
		m.files[path] = checkoutFile{entry{mode(numbers[0]), id}, form(numbers[1]), stamp{0, numbers[2], numbers[3], numbers[4], numbers[5]}}
	}
	return m
}
