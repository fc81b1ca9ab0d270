// Package prompt writes what the models are told: the standing instructions of
// each kind of agent, and a Prompt for each turn.
//
// Text from plans, repositories and other models is fenced as material. That
// helps a model to tell it from instructions; it cannot force it to.
package prompt

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"seconder/runner/internal/result"
)

// Prompt is the sections of one message, in order.
type Prompt []Section

// Section is a paragraph, with the material that it introduces, if any.
type Section struct {
	Lead      string
	Tag, Text string // a Section with a Tag and no Text is left out
	Priority  Priority
	KeepEnd   bool // it is cut at its start
}

// Priority says which Sections give way when a Prompt is too long.
type Priority int

// The priorities. A Required Section is never cut.
const (
	Required Priority = iota
	Important
	Helpful
)

func say(text string) Section { return Section{Lead: text} }

func fence(lead, tag, text string) Section { return Section{Lead: lead, Tag: tag, Text: text} }

// form ends a prompt: it explains a result block, and shows it on one line.
func form(rules string, mark result.Mark, json string) Section {
	const lead = "End your answer with exactly one block of this form, with this tag, valid JSON and no other keys. Write nothing after it.\n\n"
	return say(strings.TrimLeft(rules+"\n", "\n") + lead + mark.Tag() + json + result.CloseTag)
}

func (s Section) at(priority Priority) Section {
	s.Priority = priority
	return s
}

func (s Section) empty() bool { return s.Lead == "" || s.Tag != "" && s.Text == "" }

// String puts a hash of the text into the tag, so that the text cannot hold its own closing tag.
func (s Section) String() string {
	if s.Tag == "" {
		return strings.TrimSuffix(s.Lead, "\n") + "\n"
	}
	tag := fmt.Sprintf("%s-%.8x", s.Tag, sha256.Sum256([]byte(s.Text)))
	return fmt.Sprintf("%s\n<%s>\n%s\n</%[2]s>\n", s.Lead, tag, strings.TrimSuffix(s.Text, "\n"))
}

func (p Prompt) String() string {
	var paragraphs []string
	for _, s := range p {
		if !s.empty() {
			paragraphs = append(paragraphs, s.String())
		}
	}
	return strings.Join(paragraphs, "\n")
}

// Size is at least the length of the Prompt's String.
func (p Prompt) Size() (size int) {
	const markup = len("\n<-0123456789abcdef>\n\n</-0123456789abcdef>\n\n")
	for _, s := range p {
		if !s.empty() {
			size += len(s.Lead) + 2*len(s.Tag) + len(s.Text) + markup
		}
	}
	return size
}

// Within cuts the Sections that are not Required: each to an eighth of the budget, and then,
// the least important first, as far as the whole needs. The result can still be too long.
func (p Prompt) Within(budget int) Prompt {
	p = slices.Clone(p)
	var optional []*Section
	for i := range p {
		if s := &p[i]; s.Priority != Required {
			s.cut(budget / 8)
			optional = append(optional, s)
		}
	}
	slices.SortStableFunc(optional, func(a, b *Section) int { return cmp.Compare(b.Priority, a.Priority) })
	for _, s := range optional {
		s.cut(len(s.Text) + budget - p.Size())
	}
	return p
}

func (s *Section) cut(size int) {
	if s.KeepEnd {
		s.Text = strings.ToValidUTF8(s.Text[len(s.Text)-max(0, min(size, len(s.Text))):], "")
	}
	s.Text = clip(s.Text, size)
}

// clip returns at most size bytes of text, and says in them that there was more.
func clip(text string, size int) string {
	const note = "\n(The rest is left out.)"
	switch {
	case len(text) <= size:
		return text
	case size <= len(note):
		return ""
	}
	return strings.ToValidUTF8(text[:size-len(note)], "") + note
}
