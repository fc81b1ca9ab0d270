package repo

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"seconder/internal/secret"
	"seconder/runner/internal/related"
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
// For a link it gives the file that this leads to, if Read does.
func (s *Snapshot) guides(ctx context.Context, tree string, dirs []string, names ...string) (guides []Guide, err error) {
	files, err := s.list(ctx, tree)
	if err != nil {
		return nil, err
	}
	targets := map[string]string{}
	for _, dir := range dirs {
		for _, name := range names {
			if targets[path.Join(dir, name)], err = s.follow(ctx, files, path.Join(dir, name)); err != nil {
				return nil, err
			}
		}
	}
	contents, err := s.Read(ctx, tree, slices.Collect(maps.Values(targets)))
	for _, dir := range dirs {
		for _, name := range names {
			file := path.Join(dir, name)
			data, isText := asText(contents[targets[file]], false)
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

// follow returns the path that a path leads to through the links among the files, or "".
func (s *Snapshot) follow(ctx context.Context, files listing, file string) (string, error) {
	const maxLinks = 8
	for range maxLinks {
		steps := append(slices.Collect(parents(file)), file)
		i := slices.IndexFunc(steps, func(step string) bool { return files[step].mode == modeLink })
		if i < 0 {
			return file, nil
		}
		link := steps[i]
		targets, err := s.contents(ctx, listing{link: files[link]}, unlimited)
		target := string(targets[link])
		if err != nil || path.IsAbs(target) {
			return "", err
		}
		file = path.Join(path.Dir(link), target, file[len(link):])
	}
	return "", nil
}

// Related returns up to ten files of tree, best first, that the changes since base may have missed.
// It reads no history after base, and names no secret file.
func (s *Snapshot) Related(ctx context.Context, base, tree string, changes []Change) ([]related.File, error) {
	subject := related.Subject{Base: base, Tree: tree, Secret: func(path, id string) bool {
		return s.placeholders[id] != "" || s.repo.secretKind(path) != secret.None
	}}
	for _, c := range changes {
		if c.Kind != Env {
			subject.Changes = append(subject.Changes, related.Change{Path: c.Path, OldPath: c.OldPath, Status: c.Status, Diff: c.Diff})
		}
	}
	return related.Find(ctx, s.git.stream, subject)
}
