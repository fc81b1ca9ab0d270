package artifacts

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The tags around a model's verdict.
const (
	OpenTag  = "<SECONDER_RESULT>"
	CloseTag = "</SECONDER_RESULT>"
)

// ParseVerdict reads the last result block of an answer. If that block is not
// valid, no earlier one stands in for it.
func ParseVerdict(answer string) (Verdict, error) {
	var verdict Verdict
	err := errors.New("the answer has no " + OpenTag + " block")
	for {
		_, rest, found := strings.Cut(answer, OpenTag)
		if !found {
			break
		}
		verdict, answer, err = readBlock(rest)
	}
	if err != nil {
		return Verdict{}, err
	}
	return verdict, verdict.validate()
}

// readBlock lets the JSON decoder find the block's end, since a quote in it may hold either tag.
func readBlock(text string) (verdict Verdict, rest string, err error) {
	const padding = "` \t\r\n"
	text = strings.TrimLeft(text, padding)
	if len(text) > 4 && strings.EqualFold(text[:4], "json") {
		text = text[4:]
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&verdict); err != nil {
		return verdict, text, fmt.Errorf("the result block is not the JSON asked for: %w", err)
	}
	rest, closed := strings.CutPrefix(strings.TrimLeft(text[decoder.InputOffset():], padding), CloseTag)
	if !closed {
		return verdict, rest, errors.New("the result block's JSON is not followed by " + CloseTag)
	}
	for i := range verdict.Findings {
		f := &verdict.Findings[i]
		f.Anchored, f.InPlan, f.State, f.Model = false, false, "", "" // Not the model's to claim.
	}
	return verdict, rest, nil
}

func (v Verdict) validate() error {
	for i, f := range v.Findings {
		switch {
		case f.Severity != High && f.Severity != Medium && f.Severity != Low:
			return fmt.Errorf("finding %d has the severity %q, not high, medium or low", i+1, f.Severity)
		case blank(f.Title):
			return fmt.Errorf("finding %d has no title", i+1)
		case v.Word == Approved && f.Severity != Low:
			return fmt.Errorf("APPROVED cannot carry a %s finding", f.Severity)
		}
	}
	switch {
	case v.Word.strictness() < 0:
		return fmt.Errorf("the verdict is %q, not APPROVED, REVISE or BLOCKED", v.Word)
	case v.Word == Revise && len(v.Findings) == 0:
		return errors.New("REVISE needs a finding")
	case v.Word == Blocked && blank(strings.Join(v.Limitations, "")):
		return errors.New("BLOCKED needs a limitation")
	}
	return nil
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }

func (w Word) strictness() int { return slices.Index([]Word{Approved, Revise, Blocked}, w) }

// Stricter returns the stricter of two words. Any word is stricter than none.
func (w Word) Stricter(other Word) Word {
	if other.strictness() > w.strictness() {
		return other
	}
	return w
}
