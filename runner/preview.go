package runner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"

	"seconder/runner/prompt"
)

// Preview is what a job would send, and to whom.
type Preview struct {
	DryRun      bool                `json:"dry_run"` // tells it from a Record
	Role        artifacts.Role      `json:"role"`
	Containment string              `json:"containment"`
	Recipients  []Recipient         `json:"recipients"`
	System      string              `json:"system"`
	Prompts     []string            `json:"prompts"` // one for each pass
	Coverage    *artifacts.Coverage `json:"coverage,omitempty"`
}

// Recipient is a model, and where its requests go.
type Recipient struct {
	Model string `json:"model"`
	Where string `json:"where"`
}

// Preview checks a job as Do would, but calls no model and stores nothing.
func (r Runner) Preview(ctx context.Context, job Job) (*Preview, error) {
	run, err := r.prepare(ctx, job)
	if err != nil {
		return nil, err
	}
	defer run.close()
	preview := &Preview{DryRun: true, Role: job.Role, Containment: string(run.level), System: prompt.System(job.Role)}
	for _, model := range slices.Concat(run.models, run.judges) {
		preview.Recipients = appendNew(preview.Recipients, Recipient{model.Name, model.Recipient})
	}
	if job.Role == artifacts.Builder {
		preview.Prompts = []string{run.buildPrompt().String()}
		return preview, nil
	}
	questions, passes, err := run.questions()
	for _, q := range questions {
		preview.Prompts = appendNew(preview.Prompts, q.prompt.String())
	}
	if job.Role == artifacts.Inspector {
		preview.Coverage = measureCoverage(run.changes, passes, func(*pass) bool { return true })
	}
	return preview, err
}

func (p *Preview) String() string {
	var text strings.Builder
	text.WriteString("Dry run: no model was called. This would go to\n")
	for _, to := range p.Recipients {
		fmt.Fprintf(&text, "  %s at %s\n", to.Model, to.Where)
	}
	fmt.Fprintf(&text, "The %s may also read any file of the snapshot but env files, and the history. Containment: %s.\n", p.Role, p.Containment)
	if p.Coverage != nil && len(p.Coverage.Missing) > 0 {
		fmt.Fprintf(&text, "These would not be sent, so the change could not be approved: %s\n", strings.Join(p.Coverage.Missing, ", "))
	}
	fmt.Fprintf(&text, "\n=== system prompt\n%s", p.System)
	for i, sent := range p.Prompts {
		fmt.Fprintf(&text, "\n=== prompt %d of %d\n%s", i+1, len(p.Prompts), sent)
	}
	return text.String()
}
