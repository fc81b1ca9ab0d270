package runner

import (
	"context"
	"errors"

	"seconder/artifacts"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/repo"
	"seconder/runner/settings"
)

// Bug is lines that one commit brought in and a later one fixed.
type Bug = repo.Bug

// PastBugs returns up to most of the repository's fixed bugs, and the settings that the job has at HEAD.
func (r Runner) PastBugs(ctx context.Context, job Job, most int) ([]Bug, settings.Settings, error) {
	repository, err := repo.Open(ctx, r.Dir, r.Env)
	if err != nil {
		return nil, settings.Settings{}, err
	}
	bugs, err := repository.PastBugs(ctx, most)
	if err != nil {
		return nil, settings.Settings{}, err
	}
	config, err := r.configure(ctx, repository, "HEAD", job.Config)
	if err != nil {
		return nil, settings.Settings{}, err
	}
	return bugs, config.For(string(job.Role), job.Flags), nil
}

// Recipients looks the named models up, or with no name OpenCode's configured default.
func (r Runner) Recipients(ctx context.Context, job Job, names []string) (recipients []Recipient, err error) {
	program, err := opencode.Find(ctx, r.Env)
	if err != nil {
		return nil, err
	}
	models, err := findModels(ctx, program, job, names)
	for _, model := range models {
		recipients = append(recipients, Recipient{Model: model.Name, Where: model.Recipient, Priced: model.Priced})
	}
	return recipients, err
}

// Try does a job as a trial: in a Store that no other command reads, and knowing of no other run.
// Afterwards it drops the run, with any that a killed trial has left. The error is that of dropping.
func (r Runner) Try(ctx context.Context, job Job, progress func(artifacts.Event)) (*artifacts.Record, error) {
	r.trial, job.Flags.Artifacts = "-trials", new("")
	job.Flags.Fallbacks = settings.Models{} // The result must be that of the job's own model.
	r.Store += artifacts.Store(r.trial)
	record := r.Do(ctx, job, func(*artifacts.Record) {}, progress)
	left, err := r.Store.Entries("")
	for _, run := range left {
		if !run.Folder.Live() {
			_, dropErr := r.Drop(context.WithoutCancel(ctx), run.Folder)
			err = errors.Join(err, dropErr)
		}
	}
	return record, err
}
