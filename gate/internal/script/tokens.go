package script

import (
	"strings"

	"seconder/gate/shell"
)

// A token is a piece of code in any of the languages other than shell. They
// are alike enough, as far as calls with literal arguments go, to share a lexer.
type token struct {
	kind  kind
	text  string
	holes bool // it is a string in which variables are filled in
}

type kind int

const (
	end      kind = iota
	symbol        // one character, or "||"; a line break is ";"
	name          // with its qualifiers, as in os.path.join; a method of an expression starts with "."
	quoted        // a string
	wordList      // qw(…) and %w(…)
	backtick      // a string that is run as a command
)

type lexer struct {
	language shell.Language
	rest     string
	last     token
	brackets int
}

func (l *lexer) is(languages string) bool { return shell.Listed(languages, string(l.language)) }

func (l *lexer) next() token {
	for l.rest != "" {
		if t, ok := l.read(); ok {
			l.last = t
			return t
		}
	}
	return token{}
}

// read takes a token, or else white space or a comment, from the text.
func (l *lexer) read() (token, bool) {
	c := l.rest[0]
	switch {
	case c == '\n' && (l.brackets == 0 || !l.is("python")):
		l.rest = l.rest[1:]
		return token{kind: symbol, text: ";"}, true
	case c <= ' ' && c != shell.Unknown[0]:
		l.rest = l.rest[1:]
	case c == '\\':
		l.rest = l.rest[min(2, len(l.rest)):]
	case c == '#' && !l.is("node lua"), l.starts("//") && l.is("node php"), l.starts("--") && l.is("lua"):
		l.rest = l.rest[lineLength(l.rest):]
	case l.starts("/*") && l.is("node php"):
		l.until(2, "*/", true)
	case c == '\'' || c == '"' || c == '`':
		return l.quote(""), true
	case c == '/' && !l.is("python lua php") && l.expectsValue():
		l.until(1, "/", false)
		return token{kind: quoted, text: shell.Unknown}, true
	case c == '%' && l.is("ruby") && len(l.rest) > 2 && strings.IndexByte("xwqQ", l.rest[1]) >= 0 && !inName(l.rest[2]):
		letter := l.rest[1]
		l.rest = l.rest[2:]
		return l.delimited(letter), true
	case l.starts("||"): // No pipe of awk's.
		l.rest = l.rest[2:]
		return token{kind: symbol, text: "||"}, true
	case inName(c) || l.separator() > 0:
		return l.name(), true
	default:
		l.brackets = max(0, l.brackets+strings.Count("([{", l.rest[:1])-strings.Count(")]}", l.rest[:1]))
		t := token{kind: symbol, text: l.rest[:1]}
		l.rest = l.rest[1:]
		return t, true
	}
	return token{}, false
}

func (l *lexer) starts(prefix string) bool { return strings.HasPrefix(l.rest, prefix) }

func lineLength(text string) int {
	if i := strings.IndexByte(text, '\n'); i >= 0 {
		return i
	}
	return len(text)
}

// expectsValue tells the slash of a regular expression from that of a division.
func (l *lexer) expectsValue() bool {
	return l.last.kind == end || l.last.kind == symbol && !strings.Contains(")]", l.last.text) ||
		l.last.kind == name && shell.Listed("if unless return split and or not when", l.last.text)
}

func inName(c byte) bool {
	return c == '_' || c == '$' || c == '@' || c == shell.Unknown[0] || c >= 0x80 || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z'
}

// separator returns the length of the ".", "::" or "->" that leads to a member.
func (l *lexer) separator() int {
	n := 0
	if l.starts("::") || l.starts("->") && l.is("perl php") {
		n = 2
	} else if l.starts(".") && !l.is("perl php") {
		n = 1
	}
	if n > 0 && len(l.rest) > n && inName(l.rest[n]) {
		return n
	}
	return 0
}

func (l *lexer) name() token {
	var text strings.Builder
	for l.rest != "" {
		if n := l.separator(); n > 0 {
			text.WriteByte('.')
			l.rest = l.rest[n:]
		} else if !inName(l.rest[0]) {
			break
		}
		text.WriteByte(l.rest[0])
		l.rest = l.rest[1:]
	}
	word := text.String()
	delimiter := l.rest != "" && strings.IndexByte(`/({[|!#'"`, l.rest[0]) >= 0
	switch {
	case l.is("python") && (l.starts(`"`) || l.starts("'")) && shell.Listed("r b f u rb br rf fr", strings.ToLower(word)):
		return l.quote(strings.ToLower(word))
	case l.is("perl") && delimiter && shell.Listed("q qq qw qx m qr", word):
		return l.delimited(word[len(word)-1])
	case l.is("perl") && delimiter && shell.Listed("s tr y", word):
		closer := l.rest[:1]
		if l.delimited('q'); !strings.Contains("({[", closer) {
			l.until(0, closer, true)
		}
		return token{kind: quoted, text: shell.Unknown}
	}
	return token{kind: name, text: word}
}

// quote takes a string that has Python's prefix, or none.
func (l *lexer) quote(prefix string) token {
	mark := l.rest[:1]
	if triple := strings.Repeat(mark, 3); l.is("python") && l.starts(triple) {
		mark = triple
	}
	t := token{kind: quoted, holes: strings.Contains(prefix, "f") || mark == "`" || mark == `"` && l.is("ruby perl php")}
	if mark == "`" && l.is("ruby perl php") {
		t.kind = backtick
	}
	t.text = l.until(len(mark), mark, mark == "`" || len(mark) == 3 || l.is("ruby perl php"))
	if !strings.Contains(prefix, "r") {
		t.text = shell.DecodeEscapes(t.text)
	}
	return t
}

// delimited takes what follows Perl's qx or Ruby's %x and their like.
func (l *lexer) delimited(letter byte) token {
	closer := l.rest[:1]
	if i := strings.Index("([{<", closer); i >= 0 {
		closer = ")]}>"[i : i+1]
	}
	t := token{kind: quoted, text: l.until(1, closer, true), holes: true}
	switch letter {
	case 'x':
		t.kind = backtick
	case 'w':
		t.kind = wordList
	}
	return t
}

// until skips some bytes, and takes the text up to the next unescaped closer.
func (l *lexer) until(skip int, closer string, multiline bool) string {
	text := l.rest[skip:]
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case strings.HasPrefix(text[i:], closer):
			l.rest = text[i+len(closer):]
			return text[:i]
		case text[i] == '\n' && !multiline:
			l.rest = text[i:]
			return text[:i]
		}
	}
	l.rest = ""
	return text
}
