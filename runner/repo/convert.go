package repo

import (
	"bytes"
	"context"
	"os"
)

// convert turns outcomes from the form that git stores into the form of the
// user's files: Before becomes the file as it is, and After is made to match it.
// A file whose form cannot be made here, for want of its filter, is refused.
func (s *Snapshot) convert(ctx context.Context, root *os.Root, outcomes []outcome) error {
	ours, err := s.list(ctx, s.Tree)
	if err != nil {
		return err
	}
	// What git's own checkout is needed for: new files, and encodings.
	before, after := listing{}, listing{}
	actual := make([]version, len(outcomes))
	for i, o := range outcomes {
		if o.result == refused {
			continue
		}
		if o.Before.Mode != 0 {
			if actual[i], err = readVersion(root, o.source()); err != nil {
				return err
			}
			if !alike(actual[i], o.Before) {
				before[o.source()] = ours[o.source()]
			}
		}
		if o.After.Mode != 0 && (!alike(actual[i], o.Before) || !o.Before.Mode.regular()) {
			id, err := s.store(o.After.Data)
			if err != nil {
				return err
			}
			after[o.Path] = entry{o.After.Mode, id}
		}
	}
	wouldBe, err := s.checkedOut(ctx, before, ours)
	if err != nil {
		return err
	}
	willBe, err := s.checkedOut(ctx, after, ours)
	if err != nil {
		return err
	}
	for i := range outcomes {
		o, file := &outcomes[i], actual[i]
		if o.result == refused {
			continue
		}
		expected, converted := wouldBe[o.source()]
		// A file outside a sparse checkout can be written, but only the index can lose it.
		sparse := file.Mode == 0 && s.sparse[o.source()].mode != 0 && o.After.Mode != 0 && o.From == ""
		if converted && !sparse && (file.Mode&modeType != expected.Mode&modeType || !bytes.Equal(file.Data, expected.Data)) {
			o.result = refused
			continue
		}
		written, exported := willBe[o.Path]
		if !exported {
			written = version{o.After.Mode, inFormOf(file.Data, o.Before.Data, o.After.Data)}
		}
		if file.Mode.regular() && written.Mode.regular() {
			written.Mode = withExecutable(file.Mode, o.Before.Mode, o.After.Mode)
		}
		o.Before, o.After = file, written
	}
	return nil
}

// inFormOf returns after in the form that file has, which is stored as before.
func inFormOf(file, before, after []byte) []byte {
	switch {
	case bytes.Equal(before, after):
		return file
	case bytes.Equal(file, before) || isBinary(before) || isBinary(after):
		return after
	}
	return withEndsOf(file, after)
}

// alike reports whether a file is a stored version, but for its line ends or LFS.
func alike(file, stored version) bool {
	if file.Mode&modeType != stored.Mode&modeType {
		return false
	}
	if isPointer(stored.Data) {
		pointer, _ := pointerTo(bytes.NewReader(file.Data))
		return bytes.Equal(pointer, stored.Data)
	}
	return bytes.Equal(file.Data, stored.Data) || bytes.Equal(toLF(file.Data), stored.Data)
}

// checkedOut returns files as git would write them under the attributes of a tree.
func (s *Snapshot) checkedOut(ctx context.Context, files, tree listing) (map[string]version, error) {
	versions := map[string]version{}
	if len(files) == 0 {
		return versions, nil
	}
	dir, err := os.MkdirTemp(s.dir, "files")
	if err != nil {
		return nil, err
	}
	renamed, names := listing{}, map[string]string{}
	for path, e := range files {
		names[path] = disarmed(path)
		renamed[names[path]] = e
	}
	if err := s.export(ctx, renamed, tree.named(".gitattributes"), dir); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for path, name := range names {
		if versions[path], err = readVersion(root, name); err != nil {
			return nil, err
		}
	}
	return versions, nil
}

// withEndsOf gives each line of text the end that it has in old, and new lines
// the end that most have there.
func withEndsOf(old, text []byte) []byte {
	content := func(line []byte) []byte { return bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")) }
	usual := "\n"
	if 2*bytes.Count(old, []byte("\r\n")) >= bytes.Count(old, []byte("\n")) {
		usual = "\r\n"
	}
	ends := map[string][][]byte{}
	for line := range bytes.Lines(old) {
		if key := string(content(line)); line[len(line)-1] == '\n' {
			ends[key] = append(ends[key], line[len(key):])
		}
	}
	var out []byte
	for line := range bytes.Lines(text) {
		key := string(content(line))
		switch known := ends[key]; {
		case line[len(line)-1] != '\n':
			out = append(out, line...)
		case len(known) > 0:
			out, ends[key] = append(append(out, key...), known[0]...), known[1:]
		default:
			out = append(append(out, key...), usual...)
		}
	}
	return out
}

// withExecutable changes a file's permissions only as far as its stored mode changes.
func withExecutable(perm, before, after mode) mode {
	switch after {
	case before:
		return perm
	case modeExecutable:
		return perm | perm&0o444>>2
	}
	return perm &^ 0o111
}
