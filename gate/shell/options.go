package shell

import (
	"slices"
	"strings"
)

// The specs of the programs that more than one table describes. See Split.
const (
	SSHSpec   = "-b -c -D -E -e -F -I -i -L -l -m -O -o -p -Q -R -S -W -w -J"
	XargsSpec = `+ -a --arg-file -d --delimiter -E -I -J -i? -e? -l? -L -n --max-args -P --max-procs -s
		--max-chars -R -S --process-slot-var -j --jobs --colsep --results --joblog --env --sshlogin --timeout --halt --delay --retries`
	CurlSpec = `-A -b -c -C -d -D -e -E -F -H -K -m -o -P -Q -r -t -T -u -U -w -x -X -y -Y -z --cacert --cert --config --connect-timeout
		--cookie --cookie-jar --data --data-ascii --data-binary --data-raw --data-urlencode --dump-header --form --form-string --head! --header
		--json --key --limit-rate --max-redirs --max-time --noproxy --output --output-dir --proto --proxy --proxy-header --proxy-user --range
		--referer --request --resolve --retry --retry-delay --retry-max-time --socks4 --socks4a --socks5 --socks5-hostname --upload-file --url
		--user --user-agent --write-out`
	WgetSpec = `-a -A -B -D -e -i -l -o -O -P -R -t -T -U -w --directory-prefix --execute --header --input-file --method
		--output-document --output-file --post-data --timeout --tries --user-agent`
)

// An Option is one option of a command, such as -o or --output, with its value.
type Option struct{ Name, Value string }

// Is reports whether the option is one of the space-separated names. A long
// option may be abbreviated, as getopt and git allow.
func (o Option) Is(names string) bool {
	for name := range strings.FieldsSeq(names) {
		if name == o.Name || len(o.Name) > 2 && o.Name[1] == '-' && strings.HasPrefix(name, o.Name) {
			return true
		}
	}
	return false
}

// Arguments are the words after a program's name, taken apart.
type Arguments struct {
	Options  []Option
	Operands []string
}

// Has reports whether any of the space-separated options is given.
func (a Arguments) Has(names string) bool {
	return slices.ContainsFunc(a.Options, func(o Option) bool { return o.Is(names) })
}

// Values returns the values of the space-separated options, in order.
func (a Arguments) Values(names string) []string {
	var values []string
	for _, o := range a.Options {
		if o.Is(names) {
			values = append(values, o.Value)
		}
	}
	return values
}

// Operand returns the operand at index i, or "".
func (a Arguments) Operand(i int) string {
	if i < len(a.Operands) {
		return a.Operands[i]
	}
	return ""
}

// Split takes words apart as getopt does. The space-separated spec lists the
// options that take a value. In it, "-i?" is an option whose value must be
// attached, "--name!" one that takes none although a longer option does, and
// "-name" a long option with one dash. A spec that starts with "+" ends the
// options at the first operand.
func Split(words []string, spec string) Arguments {
	var a Arguments
	for i := 0; i < len(words); i++ {
		word := words[i]
		switch {
		case word == "--":
			a.Operands = append(a.Operands, words[i+1:]...)
			return a
		case len(word) < 2 || word[0] != '-':
			if strings.HasPrefix(spec, "+") {
				a.Operands = words[i:]
				return a
			}
			a.Operands = append(a.Operands, word)
		case a.add(word, spec) && i+1 < len(words):
			i++
			a.Options[len(a.Options)-1].Value = words[i]
		}
	}
	return a
}

// add records the options in word, and reports whether the next word is the
// value of the last.
func (a *Arguments) add(word, spec string) bool {
	name, value, attached := strings.Cut(word, "=")
	if word[1] == '-' || len(name) > 2 && (Listed(spec, name) || Listed(spec, name+"!")) {
		o := Option{name, value}
		a.Options = append(a.Options, o)
		return !attached && o.Is(spec) && !Listed(spec, name+"!") && !Listed(spec, name+"?")
	}
	var seen [256]bool // A letter counts once, so that a long word is not a long list.
	for i := 1; i < len(word); i++ {
		if seen[word[i]] {
			continue
		}
		seen[word[i]] = true
		name = "-" + word[i:i+1]
		if needed := Listed(spec, name); needed || Listed(spec, name+"?") {
			a.Options = append(a.Options, Option{name, word[i+1:]})
			return needed && i+1 == len(word)
		}
		a.Options = append(a.Options, Option{Name: name})
	}
	return false
}

// Listed reports whether word is in a list that is separated by white space.
// The gate's tables are such lists because constants cost nothing at start-up.
func Listed(list, word string) bool {
	if word == "" || len(word) > len(list) {
		return false
	}
	for at := 0; ; at++ {
		i := strings.Index(list[at:], word)
		if i < 0 {
			return false
		}
		at += i
		if end := at + len(word); (at == 0 || list[at-1] <= ' ') && (end == len(list) || list[end] <= ' ') {
			return !strings.ContainsAny(word, " \t\n")
		}
	}
}

// OneOf returns a test of whether a word is Listed.
func OneOf(list string) func(word string) bool {
	return func(word string) bool { return Listed(list, word) }
}
