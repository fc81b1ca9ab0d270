package related

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
)

// Git runs git with the arguments and stdin, and hands its output to read. It
// must not read the repository's config, which could name programs.
type Git func(ctx context.Context, stdin []byte, read func(*bufio.Reader) error, args ...string) error

// The limits keep the time flat in a large repository.
const (
	maxCommits   = 500
	maxLogBytes  = 1 << 20
	maxFileBytes = 512 << 10
	maxReadBytes = 14 << 20
	costOfAFile  = 512 // in bytes, against maxReadBytes
)

// files lists the regular files of a tree whose content git has.
func (git Git) files(ctx context.Context, tree string) (files []*file, err error) {
	err = git(ctx, nil, func(out *bufio.Reader) error {
		listing, err := io.ReadAll(out)
		for entry := range strings.SplitSeq(string(listing), "\x00") {
			header, path, _ := strings.Cut(entry, "\t")
			if fields := strings.Fields(header); len(fields) == 4 && strings.HasPrefix(fields[0], "100") {
				if size, err := strconv.Atoi(fields[3]); err == nil {
					files = append(files, &file{name: nameOf(path), id: fields[2], size: size})
				}
			}
		}
		return err
	}, "ls-tree", "-r", "-l", "-z", tree)
	return files, err
}

// history returns the paths of each commit up to base, newest first. It ends
// early, with no error, where a shallow or partial clone lacks an object.
func (git Git) history(ctx context.Context, base string) (commits [][]string) {
	if base == "" {
		return nil
	}
	var log []byte
	_ = git(ctx, nil, func(out *bufio.Reader) (err error) {
		log, err = io.ReadAll(io.LimitReader(out, maxLogBytes))
		return err
	}, "-c", "log.showRoot=false", "log", "-n", strconv.Itoa(maxCommits), "--no-merges", "--no-renames", "--name-only", "-z", "--format=%x00/", base, "--")
	// No path starts with a slash, so none passes for the start of a commit.
	for commit := range strings.SplitSeq(string(log), "\x00/\x00") {
		if paths := strings.Trim(strings.TrimPrefix(commit, "\n"), "\x00"); paths != "" {
			commits = append(commits, strings.Split(paths, "\x00"))
		}
	}
	return commits
}

// read hands over the text of the first files, as many as the limits allow.
func (git Git) read(ctx context.Context, files []*file, do func(f *file, text []byte)) error {
	var wanted []*file
	var ids []byte
	left := maxReadBytes
	for _, f := range files {
		if f.size <= min(left, maxFileBytes) {
			wanted, ids, left = append(wanted, f), append(ids, f.id+"\n"...), left-f.size-costOfAFile
		}
	}
	buffer := make([]byte, maxFileBytes+1)
	return git(ctx, ids, func(out *bufio.Reader) error {
		for _, f := range wanted {
			text := buffer[:f.size+1] // Git adds a newline.
			if header, err := out.ReadSlice('\n'); err != nil || !bytes.Contains(header, []byte(" blob ")) {
				return fmt.Errorf("git cannot read %q", f.path)
			}
			if _, err := io.ReadFull(out, text); err != nil {
				return err
			}
			do(f, text)
		}
		return nil
	}, "cat-file", "--batch", "--buffer")
}
