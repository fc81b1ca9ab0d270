package repo

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"seconder/internal/secret"
)

// A historyLimit says how much of a history is copied, beside the files of its newest commit.
type historyLimit struct{ objects, bytes int }

// The first layer of a history has the whole limit, and the later ones share as much again.
const maxObjects, maxHistoryBytes, maxLayers = 100_000, 64 << 20, 8

// A layer is one pack: what a commit reaches and the layers before it do not.
type layer struct {
	Tip      string
	Commits  map[string]bool
	Shallow  []string // the commits whose parents are left out
	Withheld []string // the blobs of secret files, which are left out too
}

// gitHistory is the copy of the user's objects that a checkout's git reads. Each
// layer's tip is an ancestor of the next one's, so a kept history serves another
// commit once the layers that this does not reach are deleted.
type gitHistory struct {
	Rules  string // all else that decides what the layers hold
	Layers []layer
}

func (h gitHistory) holds(commit string) bool {
	return slices.ContainsFunc(h.Layers, func(l layer) bool { return l.Commits[commit] })
}

func (c *Checkout) layerDir(i int) string { return c.path(historyDir + "/" + strconv.Itoa(i)) }

// updateHistory makes the checkout's history that of the snapshot's HEAD, and nothing more.
func (c *Checkout) updateHistory(ctx context.Context) error {
	s, h := c.snapshot, &c.history
	kept, _ := load[gitHistory](c.path(historyFile)) // A damaged one is made anew.
	// What a shallow or partial clone has fetched since may belong in any layer.
	fetched, _ := fs.Glob(os.DirFS(s.repo.commonDir), "objects/pack/*.promisor")
	h.Rules = fmt.Sprintf("%d %q %q %q", secret.NamesVersion, s.repo.Exempt, s.repo.shallow(), fetched)
	var fork string // where HEAD's history parts from the kept one
	for i, l := range kept.Layers {
		packs, _ := os.ReadDir(filepath.Join(c.layerDir(i), "pack"))
		if kept.Rules != h.Rules || s.Head == "" || len(packs) < 2 {
			break
		}
		if fork = s.Head; kept.Layers[len(kept.Layers)-1].Tip != s.Head {
			if fork, _ = s.git.line(ctx, "merge-base", l.Tip, s.Head); fork != l.Tip {
				break
			}
		}
		h.Layers = append(h.Layers, l)
	}
	current := len(h.Layers) > 0 && h.Layers[len(h.Layers)-1].Tip == s.Head
	if current && len(h.Layers) == len(kept.Layers) {
		return nil
	}
	if !current && len(h.Layers) == maxLayers {
		h.Layers = h.Layers[:1]
	}
	err := c.dropLayers(len(h.Layers))
	if err == nil && len(h.Layers) == 0 && fork != "" && fork != s.Head {
		// After an amend or a switch of branches, this layer will serve the next one too.
		err = c.addLayer(ctx, fork)
	}
	if err == nil && !current && s.Head != "" {
		err = c.addLayer(ctx, s.Head)
	}
	return cmp.Or(err, save(c.path(historyFile), *h))
}

// dropLayers deletes all but the first layers.
func (c *Checkout) dropLayers(keep int) error {
	c.history.Layers = c.history.Layers[:keep]
	var names []string
	for i := range keep {
		names = append(names, strconv.Itoa(i))
	}
	return cmp.Or(os.MkdirAll(c.path(historyDir), 0o700), emptyFolder(c.path(historyDir), names...))
}

// addLayer adds what a commit reaches, or starts afresh if that does not join up with the layers there are.
func (c *Checkout) addLayer(ctx context.Context, tip string) error {
	h, most, revisions := &c.history, historyLimit{maxObjects, maxHistoryBytes}, []string{tip}
	if n := len(h.Layers); n > 0 {
		most, revisions = historyLimit{maxObjects / maxLayers, maxHistoryBytes / maxLayers}, append(revisions, "^"+h.Layers[n-1].Tip)
	}
	l, objects, err := c.listLayer(ctx, most, revisions...)
	if err != nil {
		return err
	}
	if len(h.Layers) > 0 && len(l.Shallow) > 0 {
		if err := c.dropLayers(0); err != nil {
			return err
		}
		return c.addLayer(ctx, tip)
	}
	h.Layers = append(h.Layers, l)
	return c.snapshot.pack(ctx, objects, c.layerDir(len(h.Layers)-1))
}

// commitObjects is a commit, with the trees and blobs that no newer one has.
type commitObjects struct {
	parents []string
	objects []string // the commit is the first
}

// listLayer lists the newest commits of a range that fit a limit, and their objects but for secret files.
func (c *Checkout) listLayer(ctx context.Context, most historyLimit, revisions ...string) (l layer, objects []string, err error) {
	s := c.snapshot
	commits, suspects, err := s.listCommits(ctx, most.objects, revisions)
	if err != nil || len(commits) == 0 {
		return l, nil, err
	}
	for _, commit := range commits[1:] {
		objects = append(objects, commit.objects...)
	}
	sizes, err := s.describeObjects(ctx, "%(objectsize:disk)", objects)
	types, typesErr := s.describeObjects(ctx, "%(objecttype)", suspects)
	delete(types, s.repo.format.blobID(nil)) // It holds no secret, and is every empty file.
	l, objects = layer{Tip: revisions[0], Commits: map[string]bool{}}, nil
	for i, commit := range commits {
		for _, id := range commit.objects {
			size, _ := strconv.Atoi(sizes[id])
			most.bytes -= size
		}
		if most.bytes < 0 {
			commits = commits[:i]
			break
		}
		l.Commits[commit.objects[0]] = true
	}
	for _, commit := range commits {
		if slices.ContainsFunc(commit.parents, func(id string) bool { return !l.Commits[id] && !c.history.holds(id) }) {
			l.Shallow = append(l.Shallow, commit.objects[0])
		}
		for _, id := range commit.objects {
			if types[id] == "blob" {
				l.Withheld = append(l.Withheld, id)
			} else {
				objects = append(objects, id)
			}
		}
	}
	return l, objects, cmp.Or(err, typesErr)
}

// listCommits walks a range, newest first, until the commits after the first have
// that many objects. The suspects are the objects that may be named as secret files.
func (s *Snapshot) listCommits(ctx context.Context, most int, revisions []string) (commits []commitObjects, suspects []string, err error) {
	idLength := len(s.repo.format.emptyTree())
	err = s.git.stream(ctx, nil, func(out *bufio.Reader) error {
		for previous := ""; ; {
			line, err := out.ReadString('\n')
			if errors.Is(err, io.EOF) {
				return nil // Git's status tells whether this was the end.
			} else if err != nil {
				return err
			}
			id, name, _ := strings.Cut(line[:len(line)-1], " ")
			if len(id) != idLength { // a time, the commit and its parents
				if len(commits) > 0 && most <= 0 {
					return errEnough
				}
				ids := strings.Fields(name)
				commits, id, name = append(commits, commitObjects{parents: ids[1:]}), ids[0], ""
			}
			if len(commits) == 0 {
				return io.ErrUnexpectedEOF
			} else if len(commits) > 1 {
				most--
			}
			commit := &commits[len(commits)-1]
			commit.objects = append(commit.objects, id)
			// Git cuts a path at a line break, so all within such a folder comes under the folder's name.
			if name != "" && (name == previous || s.repo.secretKind(name) != secret.None) {
				suspects = append(suspects, id)
			}
			previous = name
		}
	}, slices.Concat([]string{"rev-list", "--objects", "--in-commit-order", "--timestamp", "--parents", "--missing=allow-any"}, revisions, []string{"--"})...)
	return commits, suspects, err
}

// shallow lists the commits whose parents the user's clone lacks.
func (r *Repo) shallow() []string {
	data, _ := os.ReadFile(filepath.Join(r.commonDir, "shallow"))
	return strings.Fields(string(data))
}
