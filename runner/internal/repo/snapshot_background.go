package repo

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
)

// Limits on what Messages returns.
const (
	maxMessages = 30
	maxMessage  = 2000 // characters
)

// Messages returns the messages of the newest commits since base, oldest first. The
// change's author wrote them, so they are material to judge and no instruction.
func (s *Snapshot) Messages(ctx context.Context, base string) ([]string, error) {
	if s.Head == "" || s.Head == base {
		return nil, nil
	}
	args := []string{"log", "-z", "--format=%B", "--encoding=UTF-8", "--no-show-signature", "--reverse", fmt.Sprint("--max-count=", maxMessages), s.Head}
	if base != s.repo.format.emptyTree() {
		args = append(args, "^"+base)
	}
	messages, err := s.repo.git.fields(ctx, nil, append(args, "--")...)
	for i, message := range messages {
		messages[i] = fmt.Sprintf("%.*s", maxMessage, strings.TrimSpace(message))
	}
	return messages, err
}

// Guide is a file in which a team says how to work on a folder, or how to review it.
type Guide struct {
	Path string
	Text string
}

// ReviewRules returns the team's rules for a change to these files: REVIEW.md, or else
// AGENTS.md or CLAUDE.md, of the top and of each folder above a file, outermost
// first. They are read from the base, so that a change cannot set its own terms.
func (s *Snapshot) ReviewRules(ctx context.Context, base string, changes []Change) ([]Guide, error) {
	dirs := []string{""}
	for _, c := range changes {
		dirs = slices.AppendSeq(slices.AppendSeq(dirs, parents(c.Path)), parents(c.OldPath))
	}
	slices.Sort(dirs)
	return s.guides(ctx, base, slices.Compact(dirs), "REVIEW.md", "AGENTS.md", "CLAUDE.md")
}

// Conventions returns what the top folder of the snapshot tells an agent that works on it, or "".
func (s *Snapshot) Conventions(ctx context.Context) (string, error) {
	guides, err := s.guides(ctx, s.Tree, []string{""}, "AGENTS.md", "CLAUDE.md")
	if len(guides) == 0 {
		return "", err
	}
	return guides[0].Text, err
}

// guides returns, for each folder, the first of the named files that has text. It gives each text once.
func (s *Snapshot) guides(ctx context.Context, tree string, dirs []string, names ...string) ([]Guide, error) {
	var paths []string
	for _, dir := range dirs {
		for _, name := range names {
			paths = append(paths, path.Join(dir, name))
		}
	}
	files, err := s.ReadThroughLinks(ctx, tree, paths)
	var guides []Guide
	for candidates := range slices.Chunk(paths, len(names)) {
		for _, file := range candidates {
			data, isText := asText(files[file], false)
			if text := strings.TrimSpace(string(toLF(data))); isText && text != "" {
				if !slices.ContainsFunc(guides, func(g Guide) bool { return g.Text == text }) {
					guides = append(guides, Guide{file, text})
				}
				break
			}
		}
	}
	return guides, err
}
