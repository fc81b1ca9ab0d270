package steps

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/artifacts/report"
)

// assess takes the strictest of the verdicts. An objection stands on its own,
// but an approval needs every answer and the whole change.
func assess(answers []answer, coverage *artifacts.Coverage) (*artifacts.Assessment, error) {
	all := &artifacts.Assessment{Reviews: reviewsOf(answers), Coverage: coverage}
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
	if len(failures) > 0 && (all.Word == "" || all.Word == artifacts.Approved) {
		return all, errors.Join(failures...)
	}
	for _, failure := range failures {
		all.Limitations = append(all.Limitations, "No answer from "+failure.Error())
	}
	if coverage != nil && len(coverage.Missing) > 0 {
		all.Limitations = append(all.Limitations, fmt.Sprintf(
			"%s of the change did not reach the model whole, so it cannot be approved. Inspect it in smaller commits, or raise --max-passes.",
			report.Count(len(coverage.Missing), "file")))
		if all.Word == artifacts.Approved {
			all.Word = artifacts.Blocked
		}
	}
	all.Summary = strings.Join(summaries, "\n\n")
	return all, nil
}

// reviewsOf sums up each model's answers, which stand together.
func reviewsOf(answers []answer) (reviews []artifacts.Review) {
	for _, a := range answers {
		if model := a.Agent.Model().Name; len(reviews) == 0 || reviews[len(reviews)-1].Model != model {
			reviews = append(reviews, artifacts.Review{Model: model})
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
		return fmt.Errorf("%s, pass %d: %w", a.Agent.Model().Name, a.pass.number, a.err)
	case questions > 1:
		return fmt.Errorf("%s: %w", a.Agent.Model().Name, a.err)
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
