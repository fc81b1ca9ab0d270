package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"seconder/artifacts"
	"seconder/artifacts/report"
	"seconder/runner/internal/workspace"
	"seconder/runner/prompt"
)

// sideBySide bounds the OpenCode processes of one run, each of which takes some hundred MB.
const sideBySide = 4

// judge gets the verdict on the plan, or on the changes if there are any.
func (r *Run) judge(ctx context.Context) error {
	questions, passes, err := r.questions()
	if err != nil {
		return err
	}
	if err := r.storeChange(); err != nil {
		return err
	}
	w, err := r.pool.Open(ctx, string(r.judgeRole()), r.tree, workspace.Access{})
	if err != nil {
		return err
	}
	defer w.Close()

	r.journal.phase(r.judgePhase(len(passes)))
	var group errgroup.Group
	group.SetLimit(sideBySide)
	for i, q := range questions {
		group.Go(func() error {
			q.verdict, q.err = r.ask(ctx, w, i+1, q)
			return nil
		})
	}
	_ = group.Wait()

	// What has been paid for is kept, even if the run was stopped meanwhile.
	findings := mergeFindings(r.record.Findings, questions)
	anchorErr := r.anchor(context.WithoutCancel(ctx), findings, w.Box.Dir)
	r.record.Findings = findings
	if len(r.changes) > 0 {
		r.record.Coverage = measureCoverage(r.changes, passes, func(p *pass) bool {
			return slices.ContainsFunc(questions, func(q *question) bool { return q.pass == p && q.err == nil })
		})
	}
	return cmp.Or(conclude(r.record, questions), anchorErr)
}

func (r *Run) judgePhase(passes int) string {
	what := "reviewing the plan"
	if len(r.changes) > 0 {
		what = "inspecting " + report.Count(len(r.changes), "file")
	}
	if passes > 1 {
		what += fmt.Sprintf(" in %d passes", passes)
	}
	return what + " with " + strings.Join(modelNames(r.judges), ", ")
}

// ask puts a question, and allows one turn to repair the answer.
func (r *Run) ask(ctx context.Context, w *workspace.Workspace, number int, q *question) (artifacts.Verdict, error) {
	key := fmt.Sprintf("%s, pass %d", q.model.Name, max(q.prompt.Pass, 1))
	if r.job.Role == artifacts.Builder {
		key += fmt.Sprintf(", round %d", r.record.Round) // Each build is inspected with fresh eyes.
	}
	name := fmt.Sprintf("%s-%d", r.judgeRole(), number)
	c, err := r.openConversation(ctx, w, r.judgeRole(), name, key, q.model)
	if err != nil {
		return artifacts.Verdict{}, err
	}
	defer c.close()

	answer, err := c.begin(ctx, q.prompt.String())
	if err != nil {
		return artifacts.Verdict{}, err
	}
	verdict, fault := artifacts.ParseVerdict(answer)
	if fault == nil {
		return verdict, nil
	}
	r.journal.phase(fmt.Sprintf("asking %s to repair its verdict: %v", q.model.Name, fault))
	if answer, err = c.say(ctx, name+"-repair", prompt.Repair(fault)); err != nil {
		return artifacts.Verdict{}, err
	}
	if verdict, fault = artifacts.ParseVerdict(answer); fault != nil {
		return artifacts.Verdict{}, fmt.Errorf("no valid verdict after one repair turn: %w; run it again, or choose another --model", fault)
	}
	return verdict, nil
}

// conclude gives the record the strictest of the verdicts. An objection stands
// on its own, but an approval needs every answer and the whole change.
func conclude(record *artifacts.Record, questions []*question) error {
	var failures []error
	var summaries []string
	for _, q := range questions {
		if len(record.Reviews) == 0 || record.Reviews[len(record.Reviews)-1].Model != q.model.Name {
			record.Reviews = append(record.Reviews, artifacts.Review{Model: q.model.Name})
		}
		review := &record.Reviews[len(record.Reviews)-1]
		if q.err != nil {
			review.Error = q.err.Error()
			failures = append(failures, q.failure(len(questions)))
		}
		if stricter := review.Verdict.Stricter(q.verdict.Word); stricter != review.Verdict {
			review.Verdict, review.Summary = stricter, q.verdict.Summary
		}
		if review.Error != "" && review.Verdict == artifacts.Approved {
			review.Verdict = ""
		}
		if stricter := record.Word.Stricter(q.verdict.Word); stricter != record.Word {
			record.Word, summaries = stricter, nil
		}
		if q.verdict.Word == record.Word {
			summaries = appendNew(summaries, q.verdict.Summary)
		}
		record.Limitations = appendNew(record.Limitations, q.verdict.Limitations...)
	}
	if len(failures) > 0 && record.Word.Stricter(artifacts.Approved) == artifacts.Approved {
		return errors.Join(failures...)
	}
	for _, failure := range failures {
		record.Limitations = append(record.Limitations, "No answer from "+failure.Error())
	}
	if c := record.Coverage; c != nil && len(c.Missing) > 0 {
		record.Limitations = append(record.Limitations, fmt.Sprintf(
			"%s of the change did not reach the model whole, so it cannot be approved. Inspect it in smaller commits, or raise --max-passes.",
			report.Count(len(c.Missing), "file")))
		if record.Word == artifacts.Approved {
			record.Word = artifacts.Blocked
		}
	}
	record.Summary = cmp.Or(record.Summary, strings.Join(summaries, "\n\n")) // A builder's report comes first.
	return nil
}

// failure says whose the error is, if there were several questions.
func (q *question) failure(questions int) error {
	switch {
	case q.prompt.Passes > 1:
		return fmt.Errorf("%s, pass %d: %w", q.model.Name, q.prompt.Pass, q.err)
	case questions > 1:
		return fmt.Errorf("%s: %w", q.model.Name, q.err)
	}
	return q.err
}

// appendNew appends the items that are neither empty nor in the list already.
func appendNew[T comparable](list []T, items ...T) []T {
	var empty T
	for _, item := range items {
		if item != empty && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
