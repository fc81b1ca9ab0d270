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
	"seconder/runner/internal/result"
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

	unwritten []prompt.Prompt // A run needs a Preview only as a check, so the Prompts are written out last.
}

// Recipient is a model, and where its requests go.
type Recipient struct {
	Model    string `json:"model"`
	Where    string `json:"where"`
	Fallback bool   `json:"fallback,omitempty"` // it is asked only if another's provider is unavailable
	Priced   bool   `json:"-"`                  // OpenCode knows what it costs
}

// Preview checks a job as Do would, but calls no model and stores nothing.
func (r Runner) Preview(ctx context.Context, job Job) (*Preview, error) {
	history, unlock, err := r.resume(ctx, job)
	if err != nil {
		return nil, err
	}
	defer unlock()
	in, work, err := r.prepare(ctx, job, history.Record())
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	p := work.preview
	p.DryRun, p.Role, p.Containment = true, job.Role, string(in.engine.level)
	for _, sections := range p.unwritten {
		p.Conversations, p.Tokens = p.Conversations+1, p.Tokens+(len(p.System)+sections.Size())/opencode.BytesPerToken
		if text := in.repository.Masker.Text(sections.String()); !slices.Contains(p.Prompts, text) {
			p.Prompts = append(p.Prompts, text)
		}
	}
	return &p, in.snapshot.Close()
}

// newPreview describes prompts that go to the first of the agents.
func newPreview(agents []agent.Agent, prompts ...prompt.Prompt) Preview {
	p := Preview{System: agents[0].System, Prompts: []string{}, unwritten: prompts}
	for _, a := range agents {
		for i, model := range a.Models {
			if to := (Recipient{model.Name, model.Recipient, i > 0, model.Priced}); !slices.Contains(p.Recipients, to) {
				p.Recipients = append(p.Recipients, to)
			}
		}
	}
	return p
}

// previewReview returns an error if the questions do not fit the agents' contexts.
func previewReview(subject steps.Subject, agents []agent.Agent, brief steps.Brief) (Preview, error) {
	inquiry, err := steps.Inquire(subject, agents, brief)
	p := newPreview(agents)
	for _, q := range inquiry.Questions {
		p.unwritten = append(p.unwritten, q.Prompt(result.Sample))
	}
	p.Coverage, p.Related = inquiry.Coverage(), brief.Related
	return p, err
}

func (p *Preview) String() string {
	if len(p.Prompts) == 0 {
		return "Dry run: no file of this change can be shown, so it would be BLOCKED with no model called.\n"
	}
	var text strings.Builder
	text.WriteString("Dry run: no model was called. This would go to\n")
	for _, to := range p.Recipients {
		if fmt.Fprintf(&text, "  %s at %s", to.Model, to.Where); to.Fallback {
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
