package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"seconder/artifacts"
	"seconder/runner/settings"
)

// Job is what the user asked for. It is stored with the run, so that a reply goes on under the same terms.
type Job struct {
	Role     artifacts.Role   `json:"role"`
	Plan     *Plan            `json:"plan,omitempty"`
	Target                    // of an inspection
	Paths    []string         `json:"paths,omitempty"`    // absolute, or Except and then absolute
	Approval string           `json:"approval,omitempty"` // the run that must have approved the plan
	Fixes    Fixes            `json:"fixes,omitzero"`
	Config   string           `json:"config,omitempty"` // absolute; "" is the user's own
	Flags    settings.Options `json:"flags"`

	Reply   artifacts.Folder `json:"reply,omitempty"` // the run that this job adds a round to
	From    string           `json:"from,omitempty"`  // the base commit, if an earlier round has fixed it
	To      string           `json:"to,omitempty"`    // where a change that ended at a commit ends now
	Message string           `json:"message,omitempty"`
	Prove   bool             `json:"prove,omitempty"` // the round only proves the patch again
}

// Reply returns the job that adds a round to the named run. A plan that came from a file is read again.
func (r Runner) Reply(ctx context.Context, name, message string) (Job, error) {
	var job Job
	past, err := r.findRecord(ctx, name)
	if err != nil {
		return job, err
	}
	folder := artifacts.Folder(past.Artifacts)
	stored := struct {
		*Job
		NoInspect bool `json:"no_inspect"` // how format 1 stored --inspect=false
	}{Job: &job}
	if err := folder.Read(artifacts.JobFile, &stored); err != nil {
		return job, fmt.Errorf("run %s cannot be continued: %w; start a new one", folder.ID(), err)
	}
	if stored.NoInspect {
		job.Flags.Inspect = new(false)
	}
	job.Reply, job.Message, job.Approval = folder, message, cmp.Or(past.Approval, job.Approval)
	job.Flags.Models = strings.Split(past.Model, ", ") // A default that has changed since must not get the conversation.
	if job.Role == artifacts.Inspector {
		job.From = past.Base // It is the same change, even if the user has committed it since.
	}
	if past.Commit != "" {
		// A fix comes as a new commit of the branch. A name such as HEAD~2 would by then mean other work.
		if job.To = cmp.Or(past.Branch, past.Commit); past.Branch == "" && cmp.Or(job.Commit, job.Head) == "HEAD" {
			job.To = "HEAD"
		}
	}
	job.Flags.Format, job.Flags.Wait, job.Prove = nil, nil, false // They were about that one command.
	if job.Plan == nil || job.Plan.Path == "" {
		return job, nil
	}
	plan, err := readPlanFile(job.Plan.Name, job.Plan.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return job, nil
	}
	job.Plan = plan
	return job, err
}
