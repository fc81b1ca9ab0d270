package result

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"seconder/artifacts"
)

// approval is the form of a verdict, with none of the keys that are the runner's to set.
type approval struct {
	Verdict     artifacts.Word `json:"verdict"`
	Summary     string         `json:"summary"`
	Limitations []string       `json:"limitations"`
	Findings    []struct {
		ID             string `json:"id"`
		Severity       string `json:"severity"`
		Title          string `json:"title"`
		Evidence       string `json:"evidence"`
		Recommendation string `json:"recommendation"`
		Path           string `json:"path"`
		Line           int    `json:"line"`
		Quote          string `json:"quote"`
	} `json:"findings"`
}

// Verdict reads a reviewer's answer. An error says what a repair turn should mend. The Verdict
// that comes with it is empty, or is an objection, which no later turn may then take back.
//
// Said is the texts of the turn. A model may think aloud between tool calls, so a valid answer
// overrules an objection among them, unless that is a block with the Mark and a high or medium finding.
func (r Reader) Verdict(answer string, said ...string) (artifacts.Verdict, error) {
	_, fault := r.verdict(answer)
	return r.verdict(r.withEarlier(answer, said, func(text string) bool {
		earlier, err := r.verdict(text)
		return earlier.Word.Objects() && (fault != nil || err == nil && strings.Contains(text, r.Mark.Tag()) && slices.ContainsFunc(earlier.Findings, grave))
	}))
}

func grave(f artifacts.Finding) bool { return f.Severity != artifacts.Low }

func (r Reader) verdict(answer string) (artifacts.Verdict, error) {
	var block approval
	err := r.Decode(answer, &block)
	if objection, found := r.objection(answer, err == nil && block.Verdict == artifacts.Approved); found {
		return substantiated(objection, r.spoken(answer))
	} else if err != nil {
		return artifacts.Verdict{}, err
	}
	if block.Verdict != artifacts.Approved {
		return artifacts.Verdict{}, fmt.Errorf("the verdict is %q, and must be exactly one of the words APPROVED, REVISE and BLOCKED", block.Verdict)
	}
	if copied(block.Summary) {
		return artifacts.Verdict{}, errCopied
	}
	verdict := artifacts.Verdict{Word: artifacts.Approved, Summary: block.Summary, Limitations: slices.DeleteFunc(block.Limitations, copied)}
	for i, f := range block.Findings {
		switch severity := severityOf(f.Severity); {
		case severity != artifacts.Low:
			return artifacts.Verdict{}, fmt.Errorf("APPROVED cannot carry a %s finding", severity)
		case blank(f.Title):
			return artifacts.Verdict{}, fmt.Errorf("finding %d has no title", i+1)
		}
		verdict.Findings = append(verdict.Findings, artifacts.Finding{
			ID: f.ID, Severity: artifacts.Low, Title: f.Title, Evidence: f.Evidence, Recommendation: f.Recommendation, Path: f.Path, Line: f.Line, Quote: f.Quote,
		})
	}
	return verdict, nil
}

// Repaired reads the answer to a repair turn. If the first answer was an objection, this one can only give it reasons.
func (r Reader) Repaired(first artifacts.Verdict, answer string, said ...string) (artifacts.Verdict, error) {
	r.AfterRepair = true
	second, err := r.Verdict(answer, said...)
	upheld := err == nil && (second.Word == first.Word || second.Word == artifacts.Revise)
	if first.Word.Objects() && !upheld {
		return first, nil
	}
	return second, err
}

// substantiated gives an objection that has no reason the model's prose for one, and then also returns an error.
func substantiated(v artifacts.Verdict, answer string) (artifacts.Verdict, error) {
	switch {
	case v.Word == artifacts.Revise && len(v.Findings) == 0:
		v.Findings = []artifacts.Finding{{Severity: artifacts.High, Title: "The model objects, and named no finding in the form asked for", Evidence: prose(answer)}}
		return v, errors.New("REVISE needs a finding")
	case v.Word == artifacts.Blocked && !slices.ContainsFunc(v.Limitations, func(l string) bool { return !blank(l) }):
		v.Limitations = []string{prose(answer)}
		return v, errors.New("BLOCKED needs a limitation")
	}
	return v, nil
}

// prose returns an objection without its markup, and with the texts of its JSON in the place of that.
func prose(answer string) string {
	p := patterns()
	text := p.verdictJSON.ReplaceAllStringFunc(p.markup.ReplaceAllLiteralString(answer, ""), func(block string) (texts string) {
		for key, value := range parseLeniently(block).ForEach {
			for _, item := range value.Array() {
				if key.Str != "verdict" && !blank(item.Str) && !copied(item.Str) {
					texts += " " + item.Str
				}
			}
		}
		return texts
	})
	return cmp.Or(fmt.Sprintf("%.2000s", strings.TrimSpace(text)), "The model gave no reason.")
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
