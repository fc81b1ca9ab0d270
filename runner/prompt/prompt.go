// Package prompt writes what the models are told: System for a role, and the
// String of a Review or a Build for one turn.
//
// Text from plans, repositories and other models is fenced as material. That
// helps a model to tell it from instructions; it cannot force it to.
package prompt

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"

	"seconder/artifacts"
)

var (
	//go:embed reviewer.md
	reviewer string
	//go:embed inspector.md
	inspector string
	//go:embed judge.md
	judge string
	//go:embed builder.md
	builder string
	//go:embed verdict.md
	verdictForm string
)

// System is the standing instruction of a role.
func System(role artifacts.Role) string {
	switch role {
	case artifacts.Builder:
		return builder
	case artifacts.Inspector:
		return inspector + "\n" + judge
	}
	return reviewer + "\n" + judge
}

// Repair asks once more for a verdict that could not be used.
func Repair(fault error) string {
	return fmt.Sprintf("Your verdict could not be used: %v. Give it again. Keep every finding that you stand by, "+
		"at its true severity, and let the verdict follow from them.\n\n%s", fault, verdictForm)
}

// page collects the paragraphs of a prompt.
type page struct{ strings.Builder }

func (p *page) say(text string) { p.WriteString(text + "\n\n") }

// fence adds text under a lead-in, or nothing if there is no text. The tag
// carries a hash of the text, so the text cannot hold its own closing tag.
func (p *page) fence(lead, name, text string) {
	if text == "" {
		return
	}
	sum := sha256.Sum256([]byte(text))
	tag := fmt.Sprintf("%s-%x", name, sum[:8])
	fmt.Fprintf(p, "%s\n<%s>\n%s\n</%[2]s>\n\n", lead, tag, strings.TrimSuffix(text, "\n"))
}

func describe(findings []artifacts.Finding) string {
	var text strings.Builder
	for _, f := range findings {
		fmt.Fprintf(&text, "%s (%s) %s\n", f.ID, f.Severity, f.Title)
		if f.Path != "" {
			fmt.Fprintf(&text, "  at %s:%d\n", f.Path, f.Line)
		}
		fmt.Fprintf(&text, "  evidence: %s\n  recommendation: %s\n", f.Evidence, f.Recommendation)
	}
	return text.String()
}
