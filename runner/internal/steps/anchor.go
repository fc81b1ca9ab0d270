package steps

import (
	"context"
	"path"
	"slices"
	"strings"

	"seconder/artifacts"
	"seconder/runner/internal/repo"
)

// Quoted returns those findings whose quotes are in the Subject, each at the line where that is now.
func Quoted(ctx context.Context, snapshot *repo.Snapshot, subject Subject, findings []artifacts.Finding) ([]artifacts.Finding, error) {
	findings = slices.Clone(findings)
	err := anchor(ctx, snapshot, subject, "", findings)
	return slices.DeleteFunc(findings, func(f artifacts.Finding) bool { return !f.Anchored }), err
}

// anchor looks each finding's quote up in the files, or else in the plan, and
// moves the finding to the line where it is. The model saw the files under dir.
func anchor(ctx context.Context, snapshot *repo.Snapshot, subject Subject, dir string, lists ...[]artifacts.Finding) error {
	var findings []*artifacts.Finding
	var paths []string
	for _, list := range lists {
		for i := range list {
			f := &list[i]
			if f.State == artifacts.Resolved {
				continue
			}
			if findings = append(findings, f); f.Path != "" && !f.InPlan {
				f.Path = path.Clean(strings.TrimPrefix(f.Path, dir+"/"))
				paths = append(paths, f.Path)
			}
		}
	}
	if len(findings) == 0 {
		return nil
	}
	slices.Sort(paths)
	files, err := snapshot.Read(ctx, subject.Tree, slices.Compact(paths))
	if err != nil {
		return err
	}
	texts := map[string]squeezed{}
	for name, data := range files {
		texts[name] = squeeze(string(data))
	}
	plan := squeeze(subject.Plan.Text())
	for _, f := range findings {
		file, exists := texts[f.Path]
		line := file.find(f.Quote, f.Line)
		// A quote that is in the plan does not vouch for the file that the finding names.
		if line == 0 && (!exists || f.InPlan) {
			if line = plan.find(f.Quote, f.Line); line > 0 {
				f.Path, f.InPlan = subject.Plan.Name, true
			}
		}
		if f.Anchored = line > 0; f.Anchored {
			f.Line = line
		}
	}
	return nil
}

// squeezed is a text with each run of white space made one blank, since models
// re-indent and re-wrap what they quote.
type squeezed struct {
	text   string
	starts []int // where each line begins in text
}

func squeeze(text string) squeezed {
	var out strings.Builder
	var starts []int
	for line := range strings.Lines(text) {
		starts = append(starts, out.Len())
		for word := range strings.FieldsSeq(line) {
			out.WriteString(word)
			out.WriteByte(' ')
		}
	}
	return squeezed{out.String(), starts}
}

// find returns the line nearest to near at which quote begins, or 0.
func (s squeezed) find(quote string, near int) (best int) {
	quote = strings.TrimSpace(squeeze(quote).text)
	for from := 0; quote != "" && (best == 0 || best < near); {
		at := strings.Index(s.text[from:], quote)
		if at < 0 {
			break
		}
		from += at + 1
		if line, _ := slices.BinarySearch(s.starts, from); best == 0 || line-near < near-best {
			best = line
		}
	}
	return best
}
