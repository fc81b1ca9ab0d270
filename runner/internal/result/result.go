// Package result reads the block that ends a model's answer. Make a Mark, put
// its Tag into the prompt, and give the answer to a Reader.
//
// What would make a run succeed is read strictly, and what would stop it
// generously. The Mark keeps text that a model merely quotes from passing for
// its answer. It cannot keep that text from persuading the model.
package result

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
)

// CloseTag ends a result block.
const CloseTag = "</SECONDER_RESULT>"

// The forms show these where the model's own words belong. Small models copy them.
const (
	ExampleSummary    = "two or three sentences"
	ExampleLimitation = "what you did not check"
	ExampleTitle      = "the fault, in one line"
	ExampleReport     = "your report"
)

// errCopied is for an answer that would succeed, but only repeats the form.
var errCopied = errors.New("the summary is copied from the form, and says nothing of the work")

func copied(text string) bool {
	return slices.Contains([]string{ExampleSummary, ExampleLimitation, ExampleTitle, ExampleReport}, strings.ToLower(strings.Trim(text, ". ")))
}

// Mark is known only to the runner and to one conversation, for one round.
type Mark string

// Sample stands for a Mark in a prompt that is shown and not sent.
const Sample Mark = "00000000"

// NewMark returns a Mark that nothing written earlier can hold.
func NewMark() Mark { return Mark(strings.ToLower(rand.Text()[:8])) }

// Tag begins a result block.
func (m Mark) Tag() string { return `<SECONDER_RESULT id="` + string(m) + `">` }

// Reader reads the answers to one prompt.
type Reader struct {
	Mark        Mark
	Subject     []string // the texts that the model was given to work on, and may quote
	AfterRepair bool     // the answer follows a repair turn, so harmless prose may come after the block
}

// Decode reads an answer's result block strictly, into the struct that pointer names. The block must be
// the only one with the Mark outside the model's thinking, be whole, have no unknown key, and come last.
func (r Reader) Decode(answer string, pointer any) error {
	before, block, found := strings.Cut(r.spoken(answer), r.Mark.Tag())
	switch {
	case !found || thinking(before):
		return errors.New("the answer has no result block that begins with the tag in the form")
	case strings.Contains(block, r.Mark.Tag()):
		return errors.New("the answer has more than one result block")
	}
	// The decoder finds the block's end, since a quote in it may hold the closing tag.
	block = unfenced(block)
	decoder := json.NewDecoder(strings.NewReader(block))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(pointer); err != nil {
		return fmt.Errorf("the result block is not the JSON asked for: %w", err)
	}
	if key := repeatedKey(gjson.Parse(block[:decoder.InputOffset()])); key != "" {
		return fmt.Errorf("the result block has the key %q twice", key)
	}
	after, closed := strings.CutPrefix(strings.TrimLeft(block[decoder.InputOffset():], padding), CloseTag)
	switch {
	case !closed:
		return errors.New("the result block's JSON is not followed by " + CloseTag)
	case strings.Trim(after, padding) != "" && (!r.AfterRepair || patterns().doubt.MatchString(after)):
		return errors.New("text follows the result block, which must come last")
	}
	return nil
}

// padding is white space and the characters of a Markdown fence.
const padding = "`~ \t\r\n"

func unfenced(block string) string {
	block = strings.TrimLeft(block, padding)
	if len(block) > 4 && strings.EqualFold(block[:4], "json") {
		return block[4:]
	}
	return block
}

// repeatedKey finds a key whose second value would hide its first from Go's decoder, which also ignores case.
func repeatedKey(value gjson.Result) (repeated string) {
	var seen []string
	if value.Type != gjson.JSON {
		return ""
	}
	value.ForEach(func(key, member gjson.Result) bool {
		for _, earlier := range seen {
			if strings.EqualFold(earlier, key.Str) {
				repeated = key.Str
				return false
			}
		}
		if key.Type == gjson.String {
			seen = append(seen, key.Str)
		}
		repeated = repeatedKey(member)
		return repeated == ""
	})
	return repeated
}

// spoken returns an answer without the model's thinking. Tags that a model quotes must not hide what it
// says, so thinking counts only at the start of the answer, or ahead of a block with the Mark.
func (r Reader) spoken(answer string) string {
	p := patterns()
	if at := strings.LastIndex(answer, r.Mark.Tag()); at >= 0 && !thinking(answer[:at]) {
		return p.thought.ReplaceAllLiteralString(answer[:at], "\n") + answer[at:]
	}
	return p.firstThought.ReplaceAllLiteralString(answer, "")
}

// withEarlier puts ahead of an answer those other texts of its turn that still stand.
func (r Reader) withEarlier(answer string, said []string, stands func(text string) bool) string {
	var texts []string
	for _, text := range said {
		if !strings.Contains(answer, strings.TrimSpace(text)) && stands(text) {
			texts = append(texts, r.spoken(text))
		}
	}
	if texts == nil {
		return answer
	}
	return strings.Join(append(texts, r.spoken(answer)), "\n\n")
}

// thinking reports whether a text ends inside the model's thinking.
func thinking(text string) bool {
	tags := patterns().thinkTag.FindAllString(text, -1)
	return len(tags) > 0 && tags[len(tags)-1][1] != '/'
}

type expressions struct{ thinkTag, thought, firstThought, doubt, objection, word, severity, givingUp, earlier, number, markup, verdictJSON *regexp.Regexp }

// patterns compiles the expressions on first use, which keeps that out of the program's start.
var patterns = sync.OnceValue(func() expressions {
	const think = `(?i:think|thinking|thought|reasoning)>`
	const start, end = `(?:<` + think + `|\[THINK\])`, `(?:</` + think + `|\[/THINK\])`
	return expressions{
		thinkTag:     regexp.MustCompile(start + `|` + end),
		thought:      regexp.MustCompile(`(?s)` + start + `.*?` + end),
		firstThought: regexp.MustCompile(`(?s)\A\s*` + start + `.*?(?:` + end + `|\z)`),
		// Closing prose with one of these may take the block back. A false alarm costs a run; a miss, a wrong success.
		doubt: regexp.MustCompile(start + `|` + end + `|(?i)SECONDER_RESULT|\b(?:revis|block|retract|withdr[ae]w|reject|disregard|ignore|` +
			`actually|wait|correction|mistake|wrong|however|but\b|except|unless|second thought|reconsider|scratch that|take .{0,20}back|` +
			`not\b|never|cannot|must|should|unsafe|broken|critical|unfinished|incomplete|partial|changes? (?:are |is )?(?:req|need))|n['’]t\b`),
		objection: regexp.MustCompile(`(?i:\bverdict\b[^\pL\d.,;!?]*(?:(?:is|of|to|remains)\b[^\pL\d.,;!?]*)?` +
			`(?:revise|blocked|reject(?:ed)?|not[ _]approved|(?:request|needs)[ _-](?:changes|revision|work)|changes[ _]requested)\b)|` +
			`(?m:^[ \t#>*_\x60-]*(?:REVISE|BLOCKED)[*_\x60]*[ \t]*(?:[:.!,—–-]|\r?$))`),
		// A line that has APPROVED first, as the form's list of the words does, is matched whole.
		word:        regexp.MustCompile(`APPROVED.*|\b(?:REVISE|BLOCKED)\b`),
		severity:    regexp.MustCompile(`"[sS]everity"\s*:`),
		givingUp:    regexp.MustCompile(`(?i)\bclaim[\s"'*_]*[:=][\s"'*_]*(?:(blocked)|partial|incomplete|unfinished|not[ _]done|failed)`),
		earlier:     regexp.MustCompile(`(?i)\b(?:previous|earlier|prior|former)\s+$`),
		number:      regexp.MustCompile(`\d{1,9}`),
		markup:      regexp.MustCompile("</?SECONDER_RESULT[^>]*>|```\\w*"),
		verdictJSON: regexp.MustCompile(`(?s)\{(?:\s*"findings"|[^{}]*["']verdict["'])(?:.*\}|.*)`),
	}
})
