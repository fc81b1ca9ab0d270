package related

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
)

// Git runs git with the arguments and stdin, and hands its output to read. It
// must not read the repository's config, which could name programs.
type Git func(ctx context.Context, stdin []byte, read func(*bufio.Reader) error, args ...string) error

// The limits keep the time flat in a large repository.
const (
	maxCommits     = 500
	maxCommitFiles = 100 // A larger commit is a sweep, which ties no files together.
	maxLogBytes    = 1 << 20
	maxFileBytes   = 512 << 10
	maxReadBytes   = 6 << 20
	costOfAFile    = 512 // in bytes, against maxReadBytes
)

// files lists the regular files of a tree. It asks for no sizes, for which git would open every object.
func (git Git) files(ctx context.Context, tree string) (files []*file, err error) {
	var listing []byte
	err = git(ctx, nil, func(out *bufio.Reader) (err error) {
		listing, err = io.ReadAll(out)
		return err
	}, "ls-tree", "-r", "-z", tree)
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		if header, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(header, "100") {
			files = append(files, &file{name: nameOf(path), id: header[strings.LastIndexByte(header, ' ')+1:]})
		}
	}
	return files, err
}

// history returns the paths of each commit up to base, newest first. It ends early,
// with no error, where there is no base or a shallow or partial clone lacks an object.
func (git Git) history(ctx context.Context, base string) (commits [][]string) {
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

var errEnough = errors.New("the rest of git's output is not needed")

// read hands over the text of the first files, as many as the limits allow, and marks the binary ones.
func (git Git) read(ctx context.Context, files []*file, do func(f *file, text []byte)) error {
	buffer, left := make([]byte, maxFileBytes+1), maxReadBytes
	readSome := func(out *bufio.Reader) error {
		for len(files) > 0 {
			f := files[0]
			files = files[1:]
			header, _ := out.ReadString('\n')
			size, err := strconv.Atoi(strings.TrimSpace(header))
			if err != nil {
				continue // The file is deleted, or a partial clone lacks it.
			}
			if left -= min(size, maxFileBytes) + costOfAFile; left <= 0 || size > maxFileBytes {
				return errEnough // Git cannot skip a huge file, so it is started again behind it.
			}
			if _, err := io.ReadFull(out, buffer[:size+1]); err != nil { // Git adds a newline.
				return err
			}
			if f.size, f.binary = size, bytes.IndexByte(buffer[:size], 0) >= 0; !f.binary {
				do(f, buffer[:size])
			}
		}
		return nil
	}
	for left > 0 && len(files) > 0 {
		var ids []byte
		for _, f := range files {
			ids = append(ids, f.id+"\n"...)
		}
		// Past the threshold git streams a file, where it would otherwise unpack all of it first.
		err := git(ctx, ids, readSome, "-c", "core.bigFileThreshold=512k", "cat-file", "--batch=%(objectsize)", "--buffer")
		if !errors.Is(err, errEnough) {
			return err
		}
	}
	return nil
}
