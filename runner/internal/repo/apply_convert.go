package repo

import (
	"bytes"
	"context"
	"io"
)

// convert sets the two states of each outcome: the user's file as it is, and what it
// becomes, in the same form (line ends, encoding, LFS). It keeps a copy of both.
// A file whose form cannot be made here, for want of its filter, is refused.
func (s *Snapshot) convert(ctx context.Context, w *userFiles, outcomes []outcome) error {
	ours, err := s.list(ctx, s.Tree)
	if err != nil {
		return err
	}
	// Git's own checkout is needed for new files, and for encodings.
	before, after := listing{}, listing{}
	var asStored []entry
	relations := make([]relation, len(outcomes))
	for i := range outcomes {
		o := &outcomes[i]
		if o.result == refused {
			continue
		}
		if o.old.mode != 0 {
			if o.before, err = w.keepCopy(w.repo.Top, o.source()); err != nil {
				return err
			}
			if relations[i] = w.relationOf(o.before, o.old); relations[i] == convertedByGit {
				before[o.source()] = o.old
			}
		}
		if relations[i] == convertedByGit || !o.old.mode.regular() {
			after.put(o.Path, o.new)
		} else {
			asStored = append(asStored, o.new)
		}
	}
	if err := s.streamBlobs(ctx, asStored, func(_ string, size int64, content io.Reader) error {
		_, err := w.addCopy(size, content)
		return err
	}); err != nil {
		return err
	}
	attributes := ours.named(".gitattributes")
	wouldBe, err := s.copiesAsCheckedOut(ctx, w, before, attributes)
	if err != nil {
		return err
	}
	willBe, err := s.copiesAsCheckedOut(ctx, w, after, attributes)
	for i := 0; i < len(outcomes) && err == nil; i++ {
		o := &outcomes[i]
		expected, converted := wouldBe[o.source()]
		// A file outside a sparse checkout can be written, but only the index can lose it.
		sparse := o.before.Mode == 0 && s.sparse[o.source()].mode != 0 && o.new.mode != 0 && o.OldPath == ""
		if converted && !sparse && !o.before.sameContent(expected) {
			o.result = refused
		}
		switch o.after = (fileState{o.new.mode, o.new.id}); {
		case o.result == refused || o.new.mode == 0:
		case after[o.Path].mode != 0:
			o.after = willBe[o.Path]
		case o.old.id == o.new.id:
			o.after.ID = o.before.ID
		case relations[i] == otherLineEnds && o.new.mode.regular():
			o.after.ID, err = w.withEndsOf(o.before.ID, o.new.id)
		}
		if o.before.Mode.regular() && o.after.Mode.regular() {
			o.after.Mode = withExecutable(o.before.Mode, o.old.mode, o.new.mode)
		}
	}
	return err
}

// relation is how a user's file relates to the blob that git stores for it.
type relation int

const (
	convertedByGit relation = iota
	sameAsBlob              // the blob itself, or what its LFS pointer stands for
	otherLineEnds           // the blob, but for some line ends
)

func (w *userFiles) relationOf(file fileState, stored entry) relation {
	if file.Mode&modeType != stored.mode&modeType {
		return convertedByGit
	} else if file.ID == stored.id {
		return sameAsBlob
	}
	if v, err := readContent(w.copies, file.ID); err == nil && w.repo.format.blobID(toLF(v.Data)) == stored.id {
		return otherLineEnds
	}
	if pointer, err := pointerToFile(w.copyOf(file)); err == nil && w.repo.format.blobID(pointer) == stored.id {
		return sameAsBlob
	}
	return convertedByGit
}

// withEndsOf gives one copy the line ends of another, unless it is binary or very large.
func (w *userFiles) withEndsOf(oldID, id string) (string, error) {
	old, err := readContent(w.copies, oldID)
	text, tooLarge := readContent(w.copies, id)
	if err != nil || tooLarge != nil || isBinary(text.Data) {
		return id, err
	}
	data := withEndsOf(old.Data, text.Data)
	return w.addCopy(int64(len(data)), bytes.NewReader(data))
}

// copiesAsCheckedOut keeps copies of files as git would write them under these .gitattributes files.
func (s *Snapshot) copiesAsCheckedOut(ctx context.Context, w *userFiles, files, attributes listing) (map[string]fileState, error) {
	renamed, names := listing{}, map[string]string{}
	for path, e := range files {
		names[path] = neutralName(path)
		renamed[names[path]] = e
	}
	states, dir := map[string]fileState{}, s.tempName()
	err := s.export(ctx, renamed, attributes, dir)
	if err != nil {
		return nil, err
	}
	for path, name := range names {
		if states[path], err = w.keepCopy(dir, name); err != nil {
			return nil, err
		}
	}
	return states, nil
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

func toLF(data []byte) []byte { return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")) }
