package result

import (
	"errors"
	"slices"
	"strings"

	"seconder/artifacts"
)

// Claim reads a builder's answer: "done" strictly, and that it gives up in any form.
// The report is its prose and its summary, also with an error.
// Said is the texts of the turn. Giving up in one of them stands unless the answer is valid, since a builder may work on and succeed.
func (r Reader) Claim(answer string, said ...string) (claim artifacts.Claim, report string, err error) {
	if claim, report, err = r.claim(answer); err == nil {
		return claim, report, nil
	}
	return r.claim(r.withEarlier(answer, said, func(text string) bool {
		earlier, _, err := r.claim(text)
		return err == nil && earlier != artifacts.ClaimDone
	}))
}

func (r Reader) claim(answer string) (claim artifacts.Claim, report string, err error) {
	var block struct {
		Claim   artifacts.Claim `json:"claim"`
		Summary string          `json:"summary"`
	}
	err = r.Decode(answer, &block)
	spoken := r.spoken(answer)
	report, rest, _ := strings.Cut(spoken, "<SECONDER_RESULT")
	if _, json, found := strings.Cut(rest, "{"); err != nil && found {
		block.Summary = parseLeniently("{" + json).Get("summary").Str
	}
	if !strings.Contains(report, block.Summary) {
		report = strings.TrimRight(report, padding) + "\n\n" + block.Summary
	}
	report = strings.TrimSpace(report)

	for _, match := range patterns().givingUp.FindAllStringSubmatch(spoken, -1) {
		isQuoted := slices.ContainsFunc(r.Subject, func(text string) bool { return strings.Contains(text, match[0]) })
		switch {
		case isQuoted && err == nil && block.Claim == artifacts.ClaimDone:
		case match[1] != "":
			return artifacts.ClaimBlocked, report, nil
		default:
			return artifacts.ClaimPartial, report, nil
		}
	}
	if err == nil && block.Claim != artifacts.ClaimDone {
		err = errors.New(`the claim is not "done", "partial" or "blocked"`)
	}
	if err == nil && copied(report) {
		err = errCopied
	}
	if err != nil {
		return "", report, err
	}
	return artifacts.ClaimDone, report, nil
}
