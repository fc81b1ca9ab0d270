package repo

import (
	"context"

	"seconder/internal/secret"
	"seconder/runner/internal/related"
)

// Related returns up to ten files of tree, best first, that the changes since base may have missed.
// It reads no history after base, and names no secret file.
func (s *Snapshot) Related(ctx context.Context, base, tree string, changes []Change) ([]related.File, error) {
	subject := related.Subject{Base: base, Tree: tree, Secret: func(path, id string) bool {
		return s.secret(path, entry{id: id}) || secret.KindOf(path, s.repo.Exempt) != secret.None
	}}
	for _, c := range changes {
		if c.Kind != Env {
			subject.Changes = append(subject.Changes, related.Change{Path: c.Path, OldPath: c.OldPath, Status: c.Status, Diff: c.Diff})
		}
	}
	return related.Find(ctx, s.git.stream, subject)
}
