package repo

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"seconder/internal/secret"
)

// maxHistory is how many commits, newest first, are searched for env files.
const maxHistory = 2000

// envAttributes keeps env files out of git's patches and searches, and every
// file away from the filters and diff drivers of a global config.
func envAttributes(exempt secret.Exempt) string {
	var rules strings.Builder
	rules.WriteString("* !filter !diff !merge\n")
	for _, glob := range secret.EnvNames {
		rules.WriteString(anyCase(glob) + " -diff\n")
	}
	for _, glob := range secret.Samples {
		rules.WriteString(anyCase(glob) + " !diff\n")
	}
	for _, glob := range exempt {
		rules.WriteString(quote(glob) + " !diff\n")
	}
	return rules.String()
}

func anyCase(glob string) string {
	var out strings.Builder
	for _, r := range glob {
		if unicode.IsLetter(r) {
			fmt.Fprintf(&out, "[%c%c]", r, unicode.ToUpper(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// replaceSecrets adds refs that make git read a placeholder for each known
// version of an env file, which hides them from REV:path and from diff --text.
func (c *Checkout) replaceSecrets(ctx context.Context) error {
	s := c.snapshot
	versions, err := c.envHistory(ctx)
	if err != nil {
		return err
	}
	secrets := map[string]bool{}
	for _, version := range versions {
		if id, path, _ := strings.Cut(version, " "); s.repo.isEnv(path) {
			secrets[id] = true
		}
	}
	uncommitted := slices.DeleteFunc(slices.Clone(s.staged), func(id string) bool { return secrets[id] })
	for _, id := range uncommitted {
		secrets[id] = true
	}
	if len(secrets) == 0 {
		return nil
	}
	files, err := s.list(ctx, cmp.Or(c.options.Tree, s.Tree))
	if err != nil {
		return err
	}
	// Content that another file has too is no secret, and that file must stay readable.
	for path, e := range files {
		if secrets[e.id] && !s.repo.isEnv(path) {
			delete(secrets, e.id)
		}
	}
	delete(secrets, s.repo.format.blobID(nil))
	for _, id := range uncommitted {
		for i, store := range s.stores {
			if found, _ := lstat(filepath.Join(store, id[:2], id[2:])); secrets[id] && found.mode != 0 {
				c.GitHidden = append(c.GitHidden, filepath.Join(c.history(i+1), id[:2], id[2:]))
			}
		}
	}
	placeholder, err := s.store([]byte("seconder withholds the content of this env file.\n"))
	for id := range secrets {
		c.refs["refs/replace/"+id] = placeholder
	}
	return err
}

// envSearch is what has been found in the history so far. It stays with a kept
// checkout, so that a run searches only the commits that are new.
type envSearch struct {
	Head     string
	Tips     []string
	Versions []string // each an id, a space and a path
}

// envHistory lists the versions of files named like env files in HEAD and in recent history.
func (c *Checkout) envHistory(ctx context.Context) ([]string, error) {
	s, file := c.snapshot, c.path(searchFile)
	done, err := load[envSearch](file)
	if err != nil {
		done = envSearch{}
	}
	tips := slices.DeleteFunc(slices.Sorted(maps.Values(c.refs)), func(id string) bool { return strings.HasPrefix(id, "ref:") })
	if done.Head == s.Head && slices.Equal(done.Tips, tips) {
		return done.Versions, nil
	}
	var revisions []byte
	for _, id := range tips {
		revisions = append(revisions, id+"\n"...)
	}
	for _, id := range done.Tips {
		revisions = append(revisions, "^"+id+"\n"...)
	}
	commits, err := s.repo.git.run(ctx, revisions, "rev-list", fmt.Sprint("--max-count=", maxHistory), "--ignore-missing", "--stdin")
	if err != nil {
		return nil, err
	}
	search := []string{"diff-tree", "-r", "-z", "--raw", "--no-renames", "--no-commit-id"}
	named := []string{"--", ":(icase)*.env*"}
	empty := s.repo.format.emptyTree()
	fields, err := s.git.fields(ctx, nil, slices.Concat(search, []string{empty, cmp.Or(s.Head, empty)}, named)...)
	if err != nil {
		return nil, err
	}
	// A partial or shallow clone lacks some of these trees, and git stops there: what is not there cannot leak.
	out, _ := s.repo.git.run(ctx, commits, slices.Concat(search, []string{"--stdin", "--root"}, named)...)
	for _, d := range append(parseDeltas(fields), parseDeltas(strings.Split(string(out), "\x00"))...) {
		for _, e := range []entry{d.old, d.new} {
			if e.mode.regular() {
				done.Versions = append(done.Versions, e.id+" "+d.path)
			}
		}
	}
	slices.Sort(done.Versions)
	done = envSearch{s.Head, tips, slices.Compact(done.Versions)}
	return done.Versions, cmp.Or(ctx.Err(), save(file, done))
}
