// Package eval scores models on a repository's own past bugs. No model has a
// part in the scoring. Start with Result.Measure.
package eval

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner"
	"seconder/runner/settings"
)

const caveat = "This misses bugs that nobody has fixed and fixes that only add lines. It cannot tell whether a finding is right, " +
	"whether the lines were wrong at the time, or whether a model knows the fix from its training."

// longestQuote is how many lines of a finding's quote count, or quoting a whole file would always hit.
const longestQuote = 10

// Result is what eval prints.
type Result struct {
	DryRun bool         `json:"dry_run,omitempty"`
	Models []Score      `json:"models"`
	Cases  []runner.Bug `json:"cases"`
	Error  string       `json:"error,omitempty"` // why not every case was scored
}

// Score is how one model did. Of and Findings count only the cases that were scored; Usage counts all.
type Score struct {
	runner.Recipient
	Found    int `json:"found"`
	Of       int `json:"of"`
	Findings int `json:"findings"`
	artifacts.Usage
	Outcomes []string `json:"outcomes,omitempty"` // in the order of the cases, as far as it got
}

// Measure has each model inspect each case. It goes case by case, so that the
// models have had the same ones if a cap, which holds for all together, ends it.
func (r *Result) Measure(ctx context.Context, run runner.Runner, job runner.Job, caps settings.Settings, progress func(artifacts.Event)) (err error) {
	var spent artifacts.Usage
	say := func(format string, args ...any) {
		progress(artifacts.Event{Kind: artifacts.Phase, Text: fmt.Sprintf(format, args...)})
	}
	for i, bug := range r.Cases {
		for m := range r.Models {
			score := &r.Models[m]
			if stop := allot(ctx, &job.Flags, caps, spent); stop != nil {
				return stop
			}
			say("case %d of %d: commit %.7s", i+1, len(r.Cases), bug.Commit)
			job.Commit, job.Flags.Models = bug.Commit, []string{score.Model}
			if !score.Priced {
				job.Flags.MaxCost = nil // As a flag, a configured cap would be refused.
			}
			record, dropErr := run.Try(ctx, job, func(e artifacts.Event) {
				e.Usage = e.Usage.Plus(spent)
				progress(e)
			})
			spent = spent.Plus(record.Usage)
			stop := allot(ctx, &job.Flags, caps, spent)
			if failure := score.add(bug, record, stop != nil); failure != nil {
				// The inspection's own error would name what was left of a cap.
				err = cmp.Or(stop, fmt.Errorf("%s on commit %.7s: %w", score.Model, bug.Commit, failure))
				say("not scored: %v", err)
			} else {
				say("%s", score.Outcomes[i])
			}
			if dropErr != nil || record.Status == artifacts.Violation {
				return errors.Join(err, dropErr)
			}
		}
	}
	return err
}

// allot gives the next inspection what is left of the caps, or says why there can be none.
func allot(ctx context.Context, flags *settings.Options, caps settings.Settings, spent artifacts.Usage) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return errors.New("interrupted") // Its cause offers a reply, which a trial cannot have.
	}
	if caps.MaxCost > 0 {
		if flags.MaxCost = new(caps.MaxCost - spent.Cost); *flags.MaxCost < 1e-9 {
			return fmt.Errorf("reached the cap of $%g; allow more with --max-cost, or lower --count", caps.MaxCost)
		}
	}
	if caps.MaxSteps > 0 {
		if flags.MaxSteps = new(caps.MaxSteps - spent.Steps); *flags.MaxSteps <= 0 {
			return fmt.Errorf("reached the cap of %s; allow more with --max-steps, or lower --count", report.Count(caps.MaxSteps, "step"))
		}
	}
	return context.Cause(ctx)
}

// add counts an inspection, or says why it is neither a hit nor a miss. Stopped says that a cap has been reached.
func (s *Score) add(bug runner.Bug, record *artifacts.Record, stopped bool) error {
	s.Usage = s.Plus(record.Usage)
	if why := shortfall(bug, record, stopped); why != "" {
		s.Outcomes = append(s.Outcomes, "not scored")
		return errors.New(why)
	}
	findings := slices.DeleteFunc(artifacts.Standing(record.Findings), func(f artifacts.Finding) bool { return f.Model == "seconder" })
	outcome := "missed"
	if slices.ContainsFunc(findings, func(f artifacts.Finding) bool { return hits(f, bug) }) {
		s.Found, outcome = s.Found+1, "found"
	}
	s.Of, s.Findings, s.Outcomes = s.Of+1, s.Findings+len(findings), append(s.Outcomes, outcome)
	return nil
}

// shortfall says what kept an inspection from being whole, or is "".
func shortfall(bug runner.Bug, record *artifacts.Record, stopped bool) string {
	why := record.Error
	for _, review := range record.Reviews {
		why = cmp.Or(why, review.Error)
	}
	switch c := record.Coverage; {
	case why != "":
		return why
	case c == nil || len(c.Missing) > 0 || slices.Contains(c.Named, bug.Path):
		return "the change did not reach the model whole"
	case stopped && slices.ContainsFunc(record.Findings, func(f artifacts.Finding) bool {
		return f.Reproduction != nil && f.Reproduction.Result != artifacts.Reproduced && f.Stands()
	}):
		return "its findings were not verified to the end"
	case record.Word == artifacts.Blocked:
		return fmt.Sprintf("BLOCKED: %.300q", strings.TrimSpace(record.Summary+" "+strings.Join(record.Limitations, " ")))
	}
	return ""
}

func hits(f artifacts.Finding, bug runner.Bug) bool {
	end := f.Line + min(longestQuote, 1+strings.Count(strings.TrimSpace(f.Quote), "\n"))
	return f.Anchored && f.Path == bug.Path && slices.ContainsFunc(bug.Lines, func(line int) bool { return f.Line <= line && line < end })
}

func (r *Result) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "COMMIT\tFIX\tLINES\tTITLE OF THE FIX")
	for _, bug := range r.Cases {
		fmt.Fprintf(table, "%.7s\t%.7s\t%q %v\t%.72q\n", bug.Commit, bug.Fix, bug.Path, bug.Lines, bug.Title)
	}
	if r.DryRun {
		fmt.Fprintf(table, "\nDry run: no model was called. Each model would inspect %s.\n", report.Count(len(r.Cases), "commit"))
		for _, s := range r.Models {
			fmt.Fprintf(table, "  %s, served by %s\n", s.Model, s.Where)
		}
	} else {
		fmt.Fprintln(table, "\nMODEL\tFOUND\tNOT SCORED\tFINDINGS A COMMIT\tSTEPS\tCOST")
		for _, s := range r.Models {
			fmt.Fprintf(table, "%s\t%d of %d\t%d\t%.1f\t%d\t$%.4f\n",
				s.Model, s.Found, s.Of, len(r.Cases)-s.Of, float64(s.Findings)/float64(max(1, s.Of)), s.Steps, s.Cost)
		}
	}
	_ = table.Flush() // A strings.Builder takes all.
	return text.String() + "\n" + caveat + "\n"
}
