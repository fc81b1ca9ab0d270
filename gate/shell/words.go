package shell

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// quoting is the context of a part of a word. Its value lists the characters
// that a backslash escapes there.
type quoting string

const (
	unquoted       quoting = ""
	inQuotes       quoting = "$`\"\\"
	inHereDocument quoting = "$`\\"
)

// An expansion turns words into arguments.
type expansion struct {
	*walker
	whole   bool // as in an assignment: nothing is split
	done    []string
	current strings.Builder
	open    bool // current is an argument even if it is empty
}

// fields expands words as the arguments of a command.
func (w *walker) fields(words []*syntax.Word) []string {
	e := expansion{walker: w}
	for _, word := range words {
		w.braces(nil, w.splitBraces(word), func(parts []syntax.WordPart) {
			e.word(parts)
			e.end()
		})
	}
	return e.done
}

// value expands a word as the right side of an assignment.
func (w *walker) value(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	e := expansion{walker: w, whole: true}
	e.word(word.Parts)
	return e.current.String()
}

func (e *expansion) write(text string) {
	if e.spend(len(text)) {
		e.current.WriteString(strings.ReplaceAll(text, standIn, Unknown))
		e.open = true
	}
}

func (e *expansion) end() {
	if e.open {
		e.done = append(e.done, e.current.String())
	}
	e.current.Reset()
	e.open = false
}

func (e *expansion) word(parts []syntax.WordPart) {
	if len(parts) > 0 {
		if lit, ok := parts[0].(*syntax.Lit); ok {
			e.write(e.tilde(lit.Value))
			parts = parts[1:]
		}
	}
	e.parts(parts, unquoted)
}

// tilde expands the start of a word, or of the value in a word like of=~/x.
func (e *expansion) tilde(text string) string {
	prefix := ""
	if name, value, ok := strings.Cut(text, "=~"); ok && syntax.ValidName(name) {
		prefix, text = name+"=", "~"+value
	}
	user, _, _ := strings.Cut(text, "/")
	if !strings.HasPrefix(user, "~") {
		return unescape(text, unquoted)
	}
	home := "/home/" + user[1:]
	switch user {
	case "~":
		home = e.scalar("HOME")
	case "~+":
		home = e.dir()
	case "~-":
		home = e.scalar("OLDPWD")
	case "~root":
		home = "/root"
	}
	return prefix + home + unescape(text[len(user):], unquoted)
}

func (e *expansion) parts(parts []syntax.WordPart, q quoting) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			e.write(unescape(part.Value, q))
		case *syntax.SglQuoted:
			text := part.Value
			if part.Dollar { // A NUL ends it.
				const end = "\uFDD1"
				text, _, _ = strings.Cut(decodeEscapes(text, end), end)
			}
			e.write(text)
		case *syntax.DblQuoted:
			e.open = e.open || len(part.Parts) == 0
			e.parts(part.Parts, inQuotes)
		case *syntax.ParamExp:
			for i, element := range e.parameter(part) {
				if i > 0 && e.whole {
					e.write(" ")
				} else if i > 0 {
					e.end()
				}
				e.result(element, q)
			}
		case *syntax.CmdSubst:
			e.result(strings.TrimRight(e.subshell(part.Stmts).String(), "\n"), q)
		case *syntax.ProcSubst:
			out := e.subshell(part.Stmts)
			name := "/dev/fd/" + strconv.Itoa(63+len(e.pipes))
			e.pipes[name] = out
			e.write(name)
		case *syntax.ExtGlob:
			e.write(Unknown)
			// The parser leaves the pattern as text, but bash expands it.
			if strings.ContainsAny(part.Pattern.Value, "$`") {
				e.isolated(func() { e.code(`: "` + part.Pattern.Value + `"`) })
			}
		default:
			e.substitutions(part)
			e.write(Unknown)
		}
	}
}

// result adds the result of a substitution, which is split unless it is quoted.
func (e *expansion) result(text string, q quoting) {
	if q != unquoted || e.whole {
		e.write(text)
		return
	}
	separators := strings.ReplaceAll(e.scalar("IFS"), Unknown, " \t\n")
	for text != "" && e.spend(len(separators)) {
		i := strings.IndexAny(text, separators)
		if i < 0 {
			e.write(text)
			return
		}
		if i > 0 {
			e.write(text[:i])
		}
		e.end()
		text = text[i+1:]
	}
}

func (w *walker) subshell(stmts []*syntax.Stmt) stream {
	return w.capture(func() { w.isolated(func() { w.stmts(stmts) }) })
}

// substitutions follows the commands inside a node whose value is of no use.
func (w *walker) substitutions(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		word, ok := node.(*syntax.Word)
		if ok {
			if w.enter() {
				w.value(word)
			}
			w.leave()
		}
		return !ok && w.spend(0)
	})
}

func unescape(text string, q quoting) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (q == unquoted || strings.IndexByte(string(q), text[i+1]) >= 0) {
			i++
		}
		out.WriteByte(text[i])
	}
	return out.String()
}

// DecodeEscapes resolves the escapes of printf and echo -e. A NUL separates names, as a line break does, and so becomes one.
func DecodeEscapes(text string) string { return decodeEscapes(text, "\n") }

// decodeEscapes puts nul for each escape of that byte, and Unknown for bytes that make no text.
func decodeEscapes(text, nul string) string {
	var out strings.Builder
	for {
		before, after, ok := strings.Cut(text, `\`)
		if !ok || after == "" {
			return strings.ToValidUTF8(out.String()+text, Unknown)
		}
		out.WriteString(before)
		r, multibyte, rest, err := strconv.UnquoteChar(text[len(before):], 0)
		if text = rest; err != nil {
			text = after[1:]
		}
		switch letter := after[:1]; {
		case err == nil && r == 0, err != nil && letter == "0" && strings.TrimLeft(text, "01234567") == text:
			out.WriteString(nul)
		case err == nil && multibyte:
			out.WriteRune(r)
		case err == nil:
			out.WriteByte(byte(r))
		case strings.Contains("xuUc01234567", letter): // The short forms that Go lacks.
			out.WriteString(Unknown)
		default:
			out.WriteString(cmp.Or(map[string]string{"'": "'", `"`: `"`, "?": "?", "e": "\x1b", "E": "\x1b"}[letter], `\`+letter))
		}
	}
}

// splitBraces returns the parts of word with its braces marked. The word stays
// as it is, since a loop comes back to it.
func (w *walker) splitBraces(word *syntax.Word) []syntax.WordPart {
	count := 0
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			count += strings.Count(lit.Value, "{")
		}
	}
	if count > MaxNesting {
		w.fail(errNesting())
	} else if count > 0 {
		word = &syntax.Word{Parts: slices.Clone(word.Parts)}
		syntax.SplitBraces(word)
	}
	return word.Parts
}

// braces yields each word that head and the brace expansion of tail make.
func (w *walker) braces(head, tail []syntax.WordPart, yield func([]syntax.WordPart)) {
	for i, part := range tail {
		if brace, ok := part.(*syntax.BraceExp); ok {
			for _, choice := range choices(brace) {
				if w.spend(len(head) + len(tail)) {
					w.braces(slices.Concat(head, tail[:i]), slices.Concat(choice.Parts, tail[i+1:]), yield)
				}
			}
			return
		}
	}
	// Splitting leaves empty parts, which would hide a leading tilde.
	yield(slices.DeleteFunc(slices.Concat(head, tail), func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && lit.Value == ""
	}))
}

// choices returns what a brace stands for. The two ends stand for a range of
// numbers, since no rule tells one number from another.
func choices(brace *syntax.BraceExp) []*syntax.Word {
	if !brace.Sequence {
		return brace.Elems
	}
	from, to := brace.Elems[0].Lit(), brace.Elems[1].Lit()
	if len(from) != 1 || len(to) != 1 {
		return brace.Elems[:2]
	}
	var words []*syntax.Word
	for c := rune(min(from[0], to[0])); c <= rune(max(from[0], to[0])); c++ {
		words = append(words, &syntax.Word{Parts: []syntax.WordPart{&syntax.Lit{Value: string(c)}}})
	}
	return words
}
