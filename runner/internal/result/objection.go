package result

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"seconder/artifacts"
)

// maxBlocks bounds the work on an answer that repeats itself without end.
const maxBlocks = 200

// objection finds REVISE or BLOCKED in any form that can be read, with the findings that can be.
// Unless the answer ends in a valid approval, either word is enough, wherever it stands.
func (r Reader) objection(answer string, approves bool) (verdict artifacts.Verdict, found bool) {
	text := r.spoken(answer)
	var own []gjson.Result // the blocks with the Mark, however broken
	for rest := text; len(own) < maxBlocks; {
		if _, rest, found = strings.Cut(rest, r.Mark.Tag()); !found {
			break
		}
		block := parseLeniently(unfenced(rest))
		if own = append(own, block); objects(block) {
			verdict = withContentOf(verdict, block)
			verdict.Word = verdict.Word.Stricter(wordOf(block.Get("verdict").Str))
		}
	}
	if verdict.Word != "" {
		return verdict, true
	}

	p, subject := patterns(), sync.OnceValue(func() string { return squeeze(strings.Join(r.Subject, "\n")) })
	matches := p.objection.FindAllStringIndex(text, maxBlocks)
	if len(matches) == 0 && !approves {
		matches = slices.DeleteFunc(p.word.FindAllStringIndex(text, maxBlocks), func(at []int) bool { return text[at[0]] == 'A' })
	}
	for i, match := range matches {
		said, block := text[match[0]:match[1]], objectAround(text, match[0])
		ofAnotherRound := p.earlier.MatchString(text[max(0, match[0]-20):match[0]])
		if i == maxBlocks-1 || !ofAnotherRound && !strings.Contains(subject(), squeeze(cmp.Or(block.Raw, said))) {
			verdict = withContentOf(verdict, block)
			verdict.Word = verdict.Word.Stricter(wordOf(said))
		}
	}
	if verdict.Word == "" && !approves { // A grave finding is an objection, however broken the block around it.
		for _, match := range p.severity.FindAllStringIndex(text, maxBlocks) {
			item := objectAround(text, match[0]+1)
			if slices.ContainsFunc(findingsIn(item, false), grave) && !strings.Contains(subject(), squeeze(item.Raw)) {
				verdict = withContentOf(verdict, gjson.Parse(`{"findings":`+item.Raw+`}`))
				verdict.Word = artifacts.Revise
			}
		}
	}
	if verdict.Word != "" && len(own) > 0 {
		verdict = withContentOf(verdict, own[len(own)-1])
	}
	return verdict, verdict.Word != ""
}

// objects reports whether a block's verdict is an objection, or it has a grave finding under any key.
func objects(block gjson.Result) bool {
	word := strings.ToUpper(block.Get("verdict").Str)
	found := strings.HasPrefix(word, "REVIS") || strings.HasPrefix(word, "FAIL") || patterns().objection.MatchString("verdict: "+word)
	block.ForEach(func(_, value gjson.Result) bool {
		found = found || slices.ContainsFunc(findingsIn(value, false), grave)
		return !found
	})
	return found
}

// squeeze drops what differs between a text and a quote of it: white space, escapes, and the signs of a diff or a block quote.
func squeeze(text string) string {
	return strings.Map(func(c rune) rune {
		if strings.ContainsRune(" \t\r\n+->\\`", c) {
			return -1
		}
		return c
	}, text)
}

func wordOf(objection string) artifacts.Word {
	if strings.Contains(strings.ToUpper(objection), string(artifacts.Blocked)) {
		return artifacts.Blocked
	}
	return artifacts.Revise
}

// objectAround returns the JSON object whose key starts at an offset of the text, if there is one.
func objectAround(text string, at int) gjson.Result {
	if at == 0 || text[at-1] != '"' {
		return gjson.Result{}
	}
	for depth, i := 0, at; i >= 0; i-- {
		switch text[i] {
		case '}':
			depth++
		case '{':
			if depth--; depth < 0 {
				return parseLeniently(text[i:])
			}
		}
	}
	return gjson.Result{}
}

// parseLeniently reads the object that a text starts with. Gjson puts up with a trailing comma and a missing end.
func parseLeniently(text string) gjson.Result {
	if text = strings.NewReplacer("\n", " ", "\r", " ", "\t", " ").Replace(strings.TrimSpace(text)); !strings.HasPrefix(text, "{") {
		return gjson.Result{}
	}
	return gjson.Get("["+text, "0")
}

// withContentOf adds what a block says to a verdict.
func withContentOf(v artifacts.Verdict, block gjson.Result) artifacts.Verdict {
	if summary := block.Get("summary").String(); !copied(summary) {
		v.Summary = cmp.Or(v.Summary, summary)
	}
	for _, limitation := range block.Get("limitations").Array() {
		if !slices.Contains(v.Limitations, limitation.String()) && !copied(limitation.String()) {
			v.Limitations = append(v.Limitations, limitation.String())
		}
	}
	known := map[string]bool{} // from other blocks
	for _, f := range v.Findings {
		known[f.Path+f.Title] = true
	}
	block.ForEach(func(key, value gjson.Result) bool {
		for _, f := range findingsIn(value, key.Str == "findings") {
			if !known[f.Path+f.Title] {
				v.Findings = append(v.Findings, f)
			}
		}
		return true
	})
	return v
}

// findingsIn reads a finding or a list of them. Unless they are expected there, only objects with a severity count.
func findingsIn(value gjson.Result, expected bool) (findings []artifacts.Finding) {
	for _, item := range value.Array() {
		field := func(names ...string) string {
			for _, name := range names {
				if text := cmp.Or(item.Get(name).String(), item.Get(strings.ToUpper(name[:1])+name[1:]).String()); !blank(text) {
					return text
				}
			}
			return ""
		}
		severity, evidence := field("severity", "priority", "level"), field("evidence", "description", "details", "message")
		title := cmp.Or(field("title", "summary", "issue"), item.Str, fmt.Sprintf("%.100s", evidence))
		if copied(title) || severity == "" && (!expected || blank(title)) {
			continue
		}
		line, _ := strconv.Atoi(patterns().number.FindString(field("line", "lines")))
		findings = append(findings, artifacts.Finding{
			ID: field("id"), Severity: severityOf(severity), Title: cmp.Or(title, "A finding with no title"), Evidence: evidence,
			Recommendation: field("recommendation", "fix", "suggestion"), Path: field("path", "file"), Line: line, Quote: field("quote"),
		})
	}
	return findings
}

// severityOf takes a word that it does not know for the gravest.
func severityOf(word string) artifacts.Severity {
	switch strings.ToLower(strings.TrimSpace(word)) {
	case "low", "minor", "nit", "nitpick", "info", "note", "style", "suggestion", "trivial":
		return artifacts.Low
	case "medium", "moderate", "warning":
		return artifacts.Medium
	}
	return artifacts.High
}
