package steps

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/artifacts/report"
)

// assess sums a round's answers up. An objection stands on its own, but without one, a question that got no answer fails the round.
func assess(brief Brief, answers []answer, tokens answer, coverage *artifacts.Coverage) (*artifacts.Assessment, error) {
	all := &artifacts.Assessment{Reviews: reviewsOf(answers), Coverage: coverage, Related: brief.Related, FailOn: brief.FailOn}
	all.Findings = mergeFindings(brief, append(slices.Clip(answers), tokens))
	var failures []error
	var summaries []string
	for _, a := range answers {
		if a.err != nil {
			failures = append(failures, a.failure(len(answers), len(all.Reviews)))
		}
		if stricter := all.Word.Stricter(a.verdict.Word); stricter != all.Word {
			all.Word, summaries = stricter, nil
		}
		if a.verdict.Word == all.Word {
			summaries = appendNew(summaries, a.verdict.Summary)
		}
		all.Limitations = appendNew(all.Limitations, a.verdict.Limitations...)
	}
	if len(failures) > 0 && all.Word != artifacts.Blocked && (all.Word != artifacts.Revise || !all.Barred()) {
		return all, errors.Join(failures...)
	}
	for _, failure := range failures {
		all.Limitations = append(all.Limitations, "No answer from "+failure.Error())
	}
	if len(answers) == 0 {
		all.Word = artifacts.Blocked
		all.Limitations = []string{"No file of this change can be shown to a model, so none was asked. Look at the files yourself."}
	}
	if coverage != nil && len(coverage.Missing) > 0 {
		all.Limitations = append(all.Limitations, fmt.Sprintf(
			"%s of the change did not reach the model whole, so it cannot be approved. Inspect it in smaller commits, raise --max-passes, "+
				"git add what a filter changes, or list what needs no review under ignore in [run].",
			report.Count(len(coverage.Missing), "file")))
	}
	all.Word, all.Summary = all.Outcome(), strings.Join(summaries, "\n\n")
	return all, nil
}

// reviewsOf sums up each model's answers, which stand together.
func reviewsOf(answers []answer) (reviews []artifacts.Review) {
	for _, a := range answers {
		if len(reviews) == 0 || reviews[len(reviews)-1].Model != a.model {
			reviews = append(reviews, artifacts.Review{Model: a.model})
		}
		review := &reviews[len(reviews)-1]
		if a.err != nil {
			review.Error = a.err.Error()
		}
		if stricter := review.Verdict.Stricter(a.verdict.Word); stricter != review.Verdict {
			review.Verdict, review.Summary = stricter, a.verdict.Summary
		}
		if review.Error != "" && review.Verdict == artifacts.Approved {
			review.Verdict = ""
		}
	}
	return reviews
}

// failure says whose the error is, if there were several questions.
func (a answer) failure(questions, models int) error {
	switch {
	case questions > models:
		return fmt.Errorf("%s: %w", a.topic(), a.err)
	case questions > 1:
		return fmt.Errorf("%s: %w", a.model, a.err)
	}
	return a.err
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
