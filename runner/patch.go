package runner

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"seconder/artifacts"
)

// Patch opens the patch of a build's chosen builder, or of the named model. Of a builder that is still at work, it is the work so far.
func Patch(ctx context.Context, record *artifacts.Record, model string) (*os.File, error) {
	if record.Status == artifacts.Running && record.Checkout != "" {
		if draft, err := askForDraft(ctx, record, model); draft != nil || err != nil {
			return draft, err
		}
		var err error
		if record, err = artifacts.Folder(record.Artifacts).Record(); err != nil {
			return nil, err
		}
	}
	record, err := record.Of(model)
	if err != nil {
		return nil, err
	} else if record.Patch == "" {
		return nil, noPatch(record)
	}
	return os.Open(record.Patch)
}

// askForDraft has the runner write the work so far, since only it can read a builder's files safely. It returns no file if the builder ends first.
func askForDraft(ctx context.Context, record *artifacts.Record, model string) (*os.File, error) {
	run, working := artifacts.Folder(record.Artifacts), strings.Split(record.Model, ", ")
	if model == "" {
		model = working[0]
	} else if !slices.Contains(working, model) {
		return nil, nil
	}
	folder := run.Round(record.Round).Builder(artifacts.Numbered(string(artifacts.Builder), builderIndex(record, working, model)))
	if err := os.MkdirAll(string(folder), 0o700); err != nil {
		return nil, err
	}
	if err := folder.Write(artifacts.DraftWantedFile, nil); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if _, err := os.Stat(folder.Path(artifacts.DraftWantedFile)); err != nil {
			return os.Open(folder.Path(artifacts.DraftFile))
		}
		if patch, err := os.Open(folder.Path(artifacts.PatchFile)); err == nil || !run.Live() {
			return patch, nil
		}
	}
	return nil, fmt.Errorf("the builder of run %s is still being set up, or its files change too fast to be read; try again", record.ID)
}
