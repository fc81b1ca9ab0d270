package script

import (
	"cmp"
	"path"
	"strings"
	"unicode"

	"seconder/gate/shell"
)

const (
	maxValue    = 4 << 10 // bytes of a string or list; the rest is Unknown
	maxName     = 256     // bytes kept of a chain such as a.b().c(), so that a long one costs linear time
	maxBrackets = 4 * shell.MaxNesting
)

// A value is what is known of an expression.
type value struct {
	words  []string // a string is one word
	list   bool
	key    string // the name of the argument or field that it is given as
	member string // its qualified name, if it is a module or comes from one
	fields []value
}

func text(s string) value {
	if len(s) > maxValue {
		s = strings.ToValidUTF8(s[:maxValue], "") + shell.Unknown
	}
	return value{words: []string{s}}
}

func (v value) String() string {
	if len(v.words) == 0 {
		return shell.Unknown
	}
	return v.words[0]
}

func listOf(values ...value) value {
	list, size := value{list: true}, 0
	for _, v := range values {
		if len(v.words) == 0 && !v.list {
			v = text(shell.Unknown)
		}
		for _, word := range v.words {
			if size += len(word) + 1; size > 2*maxValue {
				list.words = append(list.words, shell.Unknown)
				return list
			}
			list.words = append(list.words, word)
		}
	}
	return list
}

// A scanner reads code once from start to end. It keeps the strings, lists and
// modules that names are given, and turns the calls it knows into shell lines.
type scanner struct {
	lexer
	token     token
	inline    bool
	home      string
	variables map[string]value
	mocked    map[string]bool // functions that a test has replaced, so that they connect to nothing
	folder    string          // a line that changes to where the script has gone
	depth     int
	lines     []string
	size      int // of lines
	overLimit bool
}

// scan returns shell lines that do what the calls in script do, and whether it
// read the script to its end.
func scan(script shell.Script, home string, inline bool) (lines []string, complete bool) {
	s := scanner{lexer: lexer{language: script.Language, rest: script.Text}, inline: inline, home: cmp.Or(home, shell.Unknown)}
	s.variables = map[string]value{
		"sys.executable": text("python"), "process.execPath": text("node"), "process.env.HOME": text(s.home), "Dir.home": text(s.home),
	}
	s.mocked = map[string]bool{}
	if script.Path != "" {
		s.variables["__file__"], s.variables["__FILE__"] = text(script.Path), text(script.Path)
		s.variables["__dirname"], s.variables["__dir__"] = text(path.Dir(script.Path)), text(path.Dir(script.Path))
	}
	for s.advance(); s.token.kind != end; {
		s.expression()
	}
	return s.lines, !s.overLimit
}

func (s *scanner) advance() token {
	t := s.token
	if s.token = s.next(); s.overLimit {
		s.token = token{}
	}
	return t
}

func (s *scanner) at(symbols string) bool {
	return s.token.kind == symbol && strings.Contains(symbols, s.token.text)
}

func (s *scanner) accept(symbols string) bool {
	found := s.at(symbols)
	if found {
		s.advance()
	}
	return found
}

func (s *scanner) acceptName(word string) bool {
	found := s.token.kind == name && s.token.text == word
	if found {
		s.advance()
	}
	return found
}

// expression takes at least one token.
func (s *scanner) expression() value {
	s.depth++
	defer func() { s.depth-- }()
	s.overLimit = s.overLimit || s.depth > maxBrackets
	v := s.term()
	for {
		switch {
		case s.accept("+.") || len(v.words) > 0 && (s.token.kind == quoted || s.token.kind == name && s.is("awk")):
			if next := s.term(); v.list {
				v = listOf(v, next)
			} else {
				v = text(v.String() + next.String())
			}
		case s.accept("/"):
			v = text(v.String() + "/" + s.term().String())
		case s.accept("%"):
			s.term()
			v = text(strings.NewReplacer("%s", shell.Unknown, "%d", shell.Unknown).Replace(v.String()))
		case s.is("python") && s.acceptName("as"):
			s.variables[s.advance().text] = v
			return v
		default:
			return v
		}
	}
}

func (s *scanner) term() value {
	var v value
	switch t := s.advance(); {
	case t.kind == quoted:
		v = text(s.fill(t))
		if s.accept(":") {
			return s.keyed(t.text)
		}
		if s.is("awk") && s.accept("|") && s.acceptName("getline") {
			s.emit(v.String())
		}
	case t.kind == backtick:
		s.emit(s.fill(t))
	case t.kind == wordList:
		v = listOf(value{words: strings.Fields(t.text), list: true})
	case t.kind == name && t.text[0] >= '0' && t.text[0] <= '9': // A number, which may be a file's mode.
		v = text(strings.TrimPrefix(t.text, "0o"))
	case t.kind == name:
		v = s.named(t.text)
	case t.text == "(" || t.text == "[":
		items := s.items()
		if v = listOf(items...); t.text == "(" && len(items) == 1 {
			v = items[0]
		}
	case t.text == "{":
		v.fields = s.items()
	case s.is("awk") && s.token.kind == quoted && t.text == "<": // After getline.
		s.fillLine(reads, []value{text(s.token.text)})
	case s.is("awk") && s.token.kind == quoted && t.text == "|":
		s.emit(s.advance().text)
	case s.is("awk") && s.token.kind == quoted && t.text == ">" && strings.Contains(s.token.text, "/"):
		s.emit("cat > " + quote(s.advance().text))
	}
	for s.token.kind == name && strings.HasPrefix(s.token.text, ".") {
		v = s.member(v, s.advance().text)
	}
	return v
}

// items takes the expressions up to a closing bracket. One that is more than a
// plain expression is unknown.
func (s *scanner) items() []value {
	var items []value
	for fresh := true; s.token.kind != end && !s.accept(")]}"); {
		switch {
		case s.accept(","):
			fresh = true
		case s.accept(";"):
		case fresh:
			items, fresh = append(items, s.expression()), false
		default:
			s.expression()
			items[len(items)-1] = value{key: items[len(items)-1].key}
		}
	}
	return items
}

func (s *scanner) keyed(key string) value {
	if s.at(")]};") {
		return value{}
	}
	v := s.expression()
	v.key = key
	return v
}

// named takes what starts with a name: an import, an assignment, a call or a variable.
func (s *scanner) named(word string) value {
	switch {
	case s.is("python") && word == "from":
		if module := s.advance().text; s.acceptName("import") {
			s.imports(module + ".")
		}
		return value{}
	case s.is("python") && word == "import":
		s.imports("")
		return value{}
	case s.is("node") && s.acceptName("from"):
		s.variables[word] = module(s.advance().text)
		return value{}
	case s.is("perl") && word == "my" && s.token.kind == name && s.token.text != "my":
		return s.named(s.advance().text)
	case shell.Listed("def function sub", word) && s.token.kind == name:
		s.advance() // What is being defined is not being called.
		return value{}
	case s.at("=") && !s.starts("=") && !s.starts(">") && !s.starts("~"):
		argument := s.is("python") && s.brackets > 0
		s.advance()
		v := s.keyed(word)
		if !argument {
			s.variables[word] = value{words: v.words, list: v.list, member: v.member}
		}
		return v
	case s.is("node ruby") && s.accept(":"):
		return s.keyed(word)
	case s.is("ruby perl") && word == "$ENV" || shell.Listed("os.environ ENV", word):
		if s.accept("[{") && listOf(s.items()...).String() == "HOME" {
			return text(s.home)
		}
		return value{}
	}
	if v, ok := s.variables[word]; ok && !s.at("(") {
		return v
	}
	first, _, _ := strings.Cut(word, ".")
	receiver, ok := s.variables[first]
	if !ok {
		receiver = value{member: first}
	}
	return s.member(receiver, word[len(first):])
}

// imports takes the names after Python's import.
func (s *scanner) imports(prefix string) {
	for s.accept("("); s.token.kind == name; s.accept(",") {
		imported := s.advance().text
		alias := imported
		if s.acceptName("as") {
			alias = s.advance().text
		}
		s.variables[alias] = value{member: prefix + imported}
	}
}

func module(name string) value { return value{member: strings.TrimPrefix(name, "node:")} }

// member takes the use of a member of receiver, such as ".join"; "" is receiver itself.
func (s *scanner) member(receiver value, member string) value {
	function := receiver.member + member
	function = function[max(0, len(function)-maxName):]
	var args []value
	switch {
	case s.accept("("):
		args = s.items()
	case s.is("ruby perl") && s.token.kind != symbol && s.token.kind != end && s.callFor(function) != nil:
		for args = append(args, s.expression()); s.accept(","); {
			args = append(args, s.expression())
		}
	case member == ".parent" && len(receiver.words) > 0:
		return text(path.Dir(receiver.String()))
	default:
		return value{member: function}
	}
	if len(receiver.words) > 0 && member != "" {
		args = append([]value{receiver}, args...)
		function = "self" + member
	}
	return s.call(function, args)
}

// fill returns a string's text with the variables in it filled in.
func (s *scanner) fill(t token) string {
	if !t.holes {
		return t.text
	}
	opener := cmp.Or(map[shell.Language]string{shell.Python: "{", shell.Ruby: "#{", shell.Node: "${"}[s.language], "$")
	var out strings.Builder
	for rest := t.text; out.Len() <= maxValue; {
		before, after, ok := strings.Cut(rest, opener)
		if out.WriteString(before); !ok {
			break
		}
		var variable string
		if opener != "$" {
			variable, rest, _ = strings.Cut(after, "}")
		} else if rest, ok = strings.CutPrefix(after, "ENV{HOME}"); ok {
			variable = "Dir.home"
		} else {
			rest = strings.TrimLeftFunc(after, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
			variable = "$" + after[:len(after)-len(rest)]
		}
		out.WriteString(s.variables[variable].String())
	}
	return text(out.String()).String()
}
