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
	dismissal := artifacts.Dismissal{Why: secret.NewMasker(r.Env).Text(why), Time: time.Now().UTC()}
	if err := dismissIn(ctx, folder, identities, dismissal); err != nil {
		return nil, err
	}
	others, err := r.runsOf(record.Repository)
	for _, other := range others {
		// A run that is running hears of it in its next round.
		if other.Status != artifacts.Running && len(standingAmong(&other, identities)) > 0 {
			err = errors.Join(err, dismissIn(ctx, artifacts.Folder(other.Artifacts), identities, dismissal))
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
	history.Dismiss(standingAmong(history.Record(), identities), dismissal)
	return history.Save()
}

// standingAmong returns the ids that the findings with these identities have in a run, if they stand there.
func standingAmong(record *artifacts.Record, identities []string) (ids []string) {
	for _, f := range record.Findings {
		if f.Stands() && slices.Contains(identities, f.Identity(record.ID)) {
			ids = append(ids, f.ID)
		}
	}
	return ids
}
