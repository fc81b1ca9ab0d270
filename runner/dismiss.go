package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"seconder/artifacts"
	"seconder/internal/secret"
	"seconder/runner/internal/opencode"
)

// Dismiss overrules findings of a run, and their copies in the repository's other runs. It returns the run's new Record.
func (r Runner) Dismiss(ctx context.Context, folder artifacts.Folder, ids []string, why string) (*artifacts.Record, error) {
	record, err := folder.Record()
	if err != nil {
		return nil, err
	}
	var identities []string
	for _, id := range ids {
		i := slices.IndexFunc(record.Findings, func(f artifacts.Finding) bool { return strings.EqualFold(f.ID, id) })
		switch {
		case i < 0:
			return nil, fmt.Errorf("run %s has no finding %q; seconder show %[1]s lists them", record.ID, id)
		case !record.Findings[i].Stands():
			return nil, fmt.Errorf("%s of run %s is %s already; there is nothing to dismiss", record.Findings[i].ID, record.ID, record.Findings[i].State)
		}
		identities = append(identities, record.Findings[i].Identity(record.ID))
	}
	masker := secret.NewMasker(r.Env)
	if program, err := opencode.Find(ctx, r.Env); err == nil { // A dismissal must work without OpenCode too.
		program.Masker = masker
		program.LearnAllKeys(ctx)
	}
	dismissal := artifacts.Dismissal{Why: masker.Text(why), Time: time.Now().UTC()}
	if err := dismissIn(ctx, folder, identities, dismissal); err != nil {
		return nil, err
	}
	others, err := r.runsOf(record.Repository)
	for _, other := range others {
		// A run that is running hears of it in its next round.
		if !other.Running && slices.ContainsFunc(other.Standing, func(identity string) bool { return slices.Contains(identities, identity) }) {
			err = errors.Join(err, dismissIn(ctx, other.Folder, identities, dismissal))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("run %s has the dismissal, but another that holds the same finding does not: %w", record.ID, err)
	}
	return folder.Record()
}

func dismissIn(ctx context.Context, folder artifacts.Folder, identities []string, dismissal artifacts.Dismissal) error {
	history, unlock, err := lockHistory(ctx, folder)
	if err != nil {
		return err
	}
	defer unlock()
	var ids []string // that the findings have in this run
	for _, f := range artifacts.Standing(history.Record().Findings) {
		if slices.Contains(identities, f.Identity(history.ID)) {
			ids = append(ids, f.ID)
		}
	}
	history.Dismiss(ids, dismissal)
	return history.Save()
}
