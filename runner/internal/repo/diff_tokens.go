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
// Of a withheld file, only what is staged or committed counts.
func (s *Snapshot) AddedTokens(ctx context.Context, base, tree string, changes []Change) (added []AddedToken, err error) {
	files, err := s.list(ctx, tree)
	var oldPaths []string
	changed := listing{}
	for _, c := range changes {
		if oldPaths = append(oldPaths, c.source()); c.Kind != Env {
			changed.put(c.Path, files[c.Path])
		} else if c.new.mode != 0 {
			changed.put(c.Path, s.tracked[c.Path])
		}
	}
	scans, scanErr := s.scan(ctx, changed)
	found := scans[0]
	if err != nil || scanErr != nil || len(found) == 0 {
		return nil, cmp.Or(err, scanErr)
	}
	known, err := s.knownTokens(ctx, base, oldPaths, found)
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
func (s *Snapshot) knownTokens(ctx context.Context, base string, oldPaths []string, found map[string]scanResult) (map[string]bool, error) {
	const mostSought = 64 // Git reads the whole base for each; any others count as new.
	files, err := s.list(ctx, base)
	earlier, scanErr := s.scan(ctx, files.only(oldPaths))
	known := map[string]bool{}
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
