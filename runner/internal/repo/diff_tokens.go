package repo

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"seconder/internal/secret"
)

// AddedToken is a token that a change brings into the repository.
type AddedToken struct {
	Path string
	Line int
	Name string // such as "GitHub token"
	Mask string // what models and reports show in its place
}

// AddedTokens lists the tokens in the changed files of a tree that are nowhere in the base, and are no published examples.
func (s *Snapshot) AddedTokens(ctx context.Context, base, tree string, changes []Change) (added []AddedToken, err error) {
	files, err := s.list(ctx, tree)
	changed := listing{}
	for _, change := range changes {
		if change.Kind != Env {
			changed.put(change.Path, files[change.Path])
		}
	}
	scans, scanErr := s.scan(ctx, changed)
	found := scans[0]
	if err != nil || scanErr != nil || len(found) == 0 {
		return nil, cmp.Or(err, scanErr)
	}
	known, err := s.knownTokens(ctx, base, changes, found)
	for _, path := range slices.Sorted(maps.Keys(found)) {
		var previous secret.Token
		for _, token := range found[path].tokens {
			if known[token.Value] || token.IsExample() {
				continue
			}
			if !token.Continues(previous) {
				added = append(added, AddedToken{path, token.Line, token.Name, token.Mask})
			}
			previous = token
		}
	}
	return added, err
}

// knownTokens returns a set with those of the found tokens that the base has.
func (s *Snapshot) knownTokens(ctx context.Context, base string, changes []Change, found map[string]scanResult) (map[string]bool, error) {
	const mostSought = 64 // Git reads the whole base for each; any others count as new.
	files, err := s.list(ctx, base)
	before, known := listing{}, map[string]bool{}
	for _, change := range changes {
		path := cmp.Or(change.OldPath, change.Path)
		before.put(path, files[path])
	}
	earlier, scanErr := s.scan(ctx, before)
	for _, result := range earlier[0] {
		for _, token := range result.tokens {
			known[token.Value] = true
		}
	}
	var sought []string
	for _, path := range slices.Sorted(maps.Keys(found)) {
		for _, token := range found[path].tokens {
			if !known[token.Value] && !token.IsExample() && len(sought) < mostSought {
				sought = append(sought, token.Value)
			}
		}
	}
	if len(sought) > 0 {
		// It fails if it finds none, and on the blobs that a partial clone lacks.
		out, _ := s.git.run(ctx, asLines(sought), "grep", "--text", "--fixed-strings", "--only-matching", "-h", "-f", "-", base)
		for value := range strings.Lines(string(out)) {
			known[strings.TrimSuffix(value, "\n")] = true
		}
	}
	return known, cmp.Or(err, scanErr, ctx.Err())
}
