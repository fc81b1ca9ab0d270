package runner

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/opencode"
	"seconder/runner/internal/prompt"
	"seconder/runner/internal/steps"
)

// Preview is what a job would send, and to whom.
type Preview struct {
	DryRun        bool                `json:"dry_run"` // tells it from a Record
	Role          artifacts.Role      `json:"role"`
	Containment   string              `json:"containment"`
	Recipients    []Recipient         `json:"recipients"`
	System        string              `json:"system"`
	Prompts       []string            `json:"prompts"` // one for each pass and reading
	Conversations int                 `json:"conversations"`
	Tokens        int                 `json:"tokens"`                // about how many their first requests hold together
	Reproducers   int                 `json:"reproducers,omitempty"` // the most that --verify may add
	Related       []artifacts.Related `json:"related,omitempty"`
	Coverage      *artifacts.Coverage `json:"coverage,omitempty"`
}

// Recipient is a model, and where its requests go.
type Recipient struct {
	Model    string `json:"model"`
	Where    string `json:"where"`
	Fallback bool   `json:"fallback,omitempty"` // it is asked only if another's provider is unavailable
	Priced   bool   `json:"-"`                  // OpenCode knows what it costs
}

// Preview checks a job as Do would, but calls no model and stores nothing.
func (r Runner) Preview(ctx context.Context, job Job) (p *Preview, err error) {
	err = r.prepare(ctx, job, func(_ *artifacts.History, _ input, w work) error {
		p, err = w.preview()
		return err
	})
	return p, err
}

// preview describes prompts that go to the first of the agents.
func (in input) preview(agents []agent.Agent, prompts ...prompt.Prompt) *Preview {
	p := &Preview{DryRun: true, Role: in.job.Role, Containment: string(in.level), System: agents[0].System, Prompts: []string{}, Conversations: len(prompts)}
	for _, a := range agents {
		for i, model := range a.Models {
			if to := (Recipient{model.Name, model.Recipient, i > 0, model.Priced}); !slices.Contains(p.Recipients, to) {
				p.Recipients = append(p.Recipients, to)
			}
		}
	}
	for _, sections := range prompts {
		p.Tokens += (len(p.System) + sections.Size()) / opencode.BytesPerToken
		if text := in.repository.Masker.Text(sections.String()); !slices.Contains(p.Prompts, text) {
			p.Prompts = append(p.Prompts, text)
		}
	}
	return p
}

// previewReview returns the preview of a review or an inspection, which only a dry run works out.
func (in input) previewReview(subject steps.Subject, agents []agent.Agent, brief steps.Brief) func() (*Preview, error) {
	return func() (*Preview, error) {
		prompts, coverage, err := steps.ReviewPrompts(subject, agents, brief)
		p := in.preview(agents, prompts...)
		p.Coverage, p.Related = coverage, brief.Related
		if in.job.Role == artifacts.Inspector && in.settings.Verify {
			p.Reproducers = in.settings.MaxReproductions
		}
		return p, err
	}
}

func (p *Preview) String() string {
	if len(p.Prompts) == 0 {
		return "Dry run: no file of this change can be shown, so it would be BLOCKED with no model called.\n"
	}
	var text strings.Builder
	text.WriteString("Dry run: no model was called. This would go to\n")
	for _, to := range p.Recipients {
		provider, host, _ := strings.Cut(to.Where, " at ") // The model's name has the provider already.
		if fmt.Fprintf(&text, "  %s at %s", to.Model, cmp.Or(host, provider)); to.Fallback {
			text.WriteString(", as a fallback")
		}
		text.WriteString("\n")
	}
	fmt.Fprintf(&text, "The %s may also read any file of the snapshot but secret files, and its history. Containment: %s.\n", p.Role, p.Containment)
	fmt.Fprintf(&text, "It takes %s, whose first prompts hold about %s together. Each step of a conversation sends all of it again.\n",
		report.Count(p.Conversations, "conversation"), report.Count(p.Tokens, "token"))
	if p.Reproducers > 0 {
		fmt.Fprintf(&text, "Up to %d more may follow, one to reproduce each high or medium finding.\n", p.Reproducers)
	}
	if p.Coverage != nil && len(p.Coverage.Missing) > 0 {
		fmt.Fprintf(&text, "These would not be sent, so the change could not be approved: %s\n", strings.Join(p.Coverage.Missing, ", "))
	}
	fmt.Fprintf(&text, "\n=== system prompt\n%s", p.System)
	for i, sent := range p.Prompts {
		fmt.Fprintf(&text, "\n=== prompt %d of %d\n%s", i+1, len(p.Prompts), sent)
	}
	return text.String()
}
