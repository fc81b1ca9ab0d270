package repo

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// encodeIndex writes git's index format, version 3. Git could only learn the
// files' sizes and times by reading them all, and they are known here.
func encodeIndex(format objectFormat, files map[string]checkoutFile) []byte {
	const extended, skipWorktree, longName = 0x4000, 0x4000, 0xfff
	be := binary.BigEndian
	out := append(make([]byte, 0, 128*len(files)+64), "DIRC\x00\x00\x00\x03"...)
	out = be.AppendUint32(out, uint32(len(files)))
	for _, path := range slices.Sorted(maps.Keys(files)) {
		file, start := files[path], len(out)
		seconds, nanos := uint32(file.stamp.mtime/1e9), uint32(file.stamp.mtime%1e9)
		// ctime, mtime, device, inode, mode, owner, group, size
		for _, field := range [...]uint32{0, 0, seconds, nanos, 0, 0, uint32(file.mode), 0, 0, uint32(file.stamp.size)} {
			out = be.AppendUint32(out, field)
		}
		out, _ = hex.AppendDecode(out, []byte(file.id))
		flags := uint16(min(len(path), longName))
		if file.form == formHidden || file.form == formLinkAsFile {
			out = be.AppendUint16(be.AppendUint16(out, flags|extended), skipWorktree)
		} else {
			out = be.AppendUint16(out, flags)
		}
		out = append(out, path...)
		out = append(out, make([]byte, 8-(len(out)-start)%8)...)
	}
	sum := format.hash()
	sum.Write(out)
	return sum.Sum(out)
}

// listIndex returns the entries of the index, and the tags that git ls-files -v
// gives to those that are not ordinary.
func (g git) listIndex(ctx context.Context) (listing, map[string]byte, error) {
	lines, err := g.fields(ctx, nil, "ls-files", "-z", "--stage", "-v")
	files, marks := make(listing, len(lines)), map[string]byte{}
	for _, line := range lines {
		meta, path, _ := strings.Cut(line, "\t") // tag, mode, id, stage
		if files[path] = (entry{parseMode(meta[2:8]), meta[9 : len(meta)-2]}); meta[0] != 'H' {
			marks[path] = meta[0]
		}
	}
	return files, marks, err
}

// setEntries puts entries into the index, or deletes them, with no look at any file.
func (g git) setEntries(ctx context.Context, entries listing, format objectFormat) error {
	if len(entries) == 0 {
		return nil
	}
	var deletions, additions []string
	anyID := format.emptyTree()
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		if e := entries[path]; e.mode == 0 {
			deletions = append(deletions, "0 "+anyID+"\t"+path)
		} else {
			additions = append(additions, fmt.Sprintf("%o %s\t%s", e.mode, e.id, path))
		}
	}
	slices.Reverse(deletions) // For each, git moves all the entries after it.
	_, err := g.fields(ctx, append(deletions, additions...), "update-index", "--add", "--replace", "-z", "--index-info")
	return err
}

// addFiles stores files of the work tree and puts them into the index.
func (g git) addFiles(ctx context.Context, paths []string) error {
	if len(paths) > 200 {
		// One pack is much faster than a file for each object. Before 2.37, git would write a pack for each.
		version, _ := g.line(ctx, "version")
		var minor int
		if _, _ = fmt.Sscanf(version, "git version 2.%d", &minor); minor >= 37 {
			g = g.with("core.bigFileThreshold=1", "pack.compression=0")
		}
	}
	for paths := range slices.Chunk(paths, 20_000) { // Git compares each object of such a pack with all the others.
		if _, err := g.fields(ctx, paths, "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
			return err
		}
	}
	return nil
}

// attribute returns, by path, the values of an attribute.
func (g git) attribute(ctx context.Context, name string, paths []string) (map[string]string, error) {
	fields, err := g.fields(ctx, paths, "check-attr", "-z", "--stdin", name)
	values := map[string]string{}
	for answer := range slices.Chunk(fields, 3) { // path, attribute, value
		values[answer[0]] = answer[2]
	}
	return values, err
}
