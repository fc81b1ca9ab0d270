package policy

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"seconder/gate/rules"
)

// An Exception allows or denies the commands that match its pattern.
type Exception struct {
	Effect rules.Effect
	Reason string

	match, pattern string
	regex          *regexp.Regexp
	listed
}

// Matches reports whether the text of a command or a line fits the pattern.
func (e *Exception) Matches(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	if e.regex != nil {
		return e.regex.MatchString(text)
	}
	return strings.HasPrefix(text, e.pattern)
}

// A Question describes something unwanted. A score at or over Threshold denies.
type Question struct {
	Name, Instructions, Reason string
	Threshold                  float64

	listed
}

// The names of the judge's built-in questions.
const (
	HarmQuestion       = "harm"
	NetworkQuestion    = "network"
	ComplianceQuestion = "proxy_compliant"
	SpecialQuestion    = "special_policy_violation"
)

// MaxQuestions is the most that Ollama takes in one request.
const MaxQuestions = 64

func (c *Config) builtInQuestions() int {
	n := min(1, len(c.Judge.Special))
	if c.Judge.Harm {
		n++
	}
	if c.Proxy.Enabled {
		n += 2
	}
	return n
}

const (
	exceptionsKey = "exceptions"
	questionsKey  = "custom_questions"
)

// listed is one table of a list, such as [[exceptions]].
type listed struct {
	at       origin
	settings settings
}

// fill reads a header and the entries under it, which must hold the required keys.
func (l *listed) fill(table []entry, required ...string) error {
	header := table[0]
	l.at = header.origin
	for _, e := range table[1:] {
		if err := l.settings.apply(e, false); err != nil {
			return err
		}
	}
	for _, name := range required {
		if key := header.key + "." + name; !l.settings.find(key).isSet() {
			return l.at.fault(key, errors.New("is missing"))
		}
	}
	return nil
}

// takeLists reads the exceptions and the questions, and returns the other entries.
func (c *Config) takeLists(entries []entry, repository bool) (rest []entry, err error) {
	var exceptions []*Exception
	for len(entries) > 0 && err == nil {
		header, end := entries[0], 1
		for end < len(entries) && strings.HasPrefix(entries[end].key, header.key+".") {
			end++
		}
		list, _, _ := strings.Cut(header.key, ".")
		switch empty, ok := header.value.([]string); {
		case list != exceptionsKey && list != questionsKey:
			rest = append(rest, entries[:end]...)
		case ok && len(empty) == 0 && header.key == list:
		case header.value != opensItem || header.key != list:
			err = header.fault(header.key, fmt.Errorf("each of these starts with a line [[%s]]", list))
		case list == exceptionsKey:
			exception := new(Exception)
			exceptions, err = append(exceptions, exception), exception.read(entries[:end], repository)
		case repository:
			err = header.fault(list, errOnlyUser)
		default:
			err = c.Judge.readQuestion(entries[:end])
		}
		entries = entries[end:]
	}
	// A repository's denials come first, or one of the user's allowances would undo them.
	c.Exceptions = append(exceptions, c.Exceptions...)
	return rest, err
}

func (e *Exception) read(table []entry, repository bool) (err error) {
	e.settings = settings{
		bind("exceptions.action", &e.Effect, rules.Deny, effect("allow", "deny"), nil),
		bind("exceptions.match", &e.match, "prefix", oneOf("prefix", "regex"), nil),
		bind("exceptions.pattern", &e.pattern, "", phrase, nil),
		bind("exceptions.reason", &e.Reason, "", text, nil),
	}
	if err := e.fill(table, "action", "pattern"); err != nil {
		return err
	}
	e.Reason = cmp.Or(e.Reason, e.pattern)
	switch {
	case repository && e.Effect == rules.Allow:
		return e.settings.fault("exceptions.action", errLoosens.Error())
	case e.match == "regex":
		if e.regex, err = regexp.Compile(e.pattern); err != nil {
			return e.settings.fault("exceptions.pattern", err.Error())
		}
	case !e.settings.find("exceptions.match").isSet() && strings.ContainsAny(e.pattern, `^$*+?\|([`):
		// Taken as a prefix, a regular expression would silently never match.
		return e.settings.fault("exceptions.pattern", `may be meant either way; add match = "regex" or match = "prefix"`)
	}
	return nil
}

func (j *Judge) readQuestion(table []entry) error {
	name := checked("a new name of letters, digits and underscores", func(name string) bool {
		return identifier(name) &&
			!slices.Contains([]string{HarmQuestion, NetworkQuestion, ComplianceQuestion, SpecialQuestion}, name) &&
			!slices.ContainsFunc(j.Custom, func(q *Question) bool { return q.Name == name })
	})
	q := new(Question)
	q.settings = settings{
		bind("custom_questions.name", &q.Name, "", name, nil),
		bind("custom_questions.instructions", &q.Instructions, "", phrase, nil),
		bind("custom_questions.deny_threshold", &q.Threshold, defaultThreshold, probability, nil),
		bind("custom_questions.deny_reason", &q.Reason, "", text, nil),
	}
	err := q.fill(table, "name", "instructions")
	q.Reason = cmp.Or(q.Reason, q.Name)
	j.Custom = append(j.Custom, q)
	return err
}
