package policy

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"seconder/gate/rules"
	"seconder/internal/config"
)

// An Exception allows or denies the commands that match its pattern.
type Exception struct {
	Action  Action `toml:"action" oneof:"allow deny"`
	Match   string `toml:"match" oneof:"prefix regex"`
	Pattern string `toml:"pattern" is:"phrase"`
	Reason  string `toml:"reason"`

	regex *regexp.Regexp
}

// Matches reports whether the text of a command or a line fits the pattern.
func (e *Exception) Matches(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	if e.regex != nil {
		return e.regex.MatchString(text)
	}
	return strings.HasPrefix(text, e.Pattern)
}

// complete checks the keys against each other, and fills in those that were left out.
func (e *Exception) complete(origins config.Origins, repository bool) (err error) {
	switch {
	case e.Action == "" || e.Pattern == "":
		return origins[e].Fault("needs an action and a pattern")
	case repository && e.Action.Effect() == rules.Allow:
		return origins[&e.Action].Fault(config.Loosens)
	case e.Match == "regex":
		if e.regex, err = regexp.Compile(e.Pattern); err != nil {
			return origins[&e.Pattern].Fault(err.Error())
		}
	case e.Match == "" && strings.ContainsAny(e.Pattern, `^$*+?\|([`):
		// Taken as a prefix, a regular expression would silently never match.
		return origins[&e.Pattern].Fault(`may be meant either way; add match = "regex" or match = "prefix"`)
	}
	if err := e.visible(); err != nil {
		return origins[&e.Pattern].Fault(err.Error())
	}
	e.Match, e.Reason = cmp.Or(e.Match, "prefix"), cmp.Or(e.Reason, e.Pattern)
	return nil
}

// visible refuses white space that would keep the pattern from matching the command that it seems to spell.
func (e *Exception) visible() error {
	switch {
	case e.regex != nil && !strings.HasSuffix(e.Pattern, "\n"):
		// A regex may mean a leading space, or a tab or line break that TOML has unescaped.
		return config.Visible(strings.NewReplacer(" ", "_", "\t", "_", "\n", "_", "\r", "_").Replace(e.Pattern))
	case e.regex == nil && strings.Contains(e.Pattern, "  ") && !strings.ContainsAny(e.Pattern, `"'`):
		return errors.New("has two spaces in a row, and so would hardly ever match; delete one")
	}
	return config.Visible(e.Pattern)
}

// A Question describes something unwanted. A score at or over Threshold denies.
type Question struct {
	Name         string  `toml:"name" is:"name"`
	Instructions string  `toml:"instructions" is:"phrase"`
	Threshold    float64 `toml:"deny_threshold" is:"probability"`
	Reason       string  `toml:"deny_reason"`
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

func (j Judge) completeQuestions(origins config.Origins) error {
	taken := map[string]bool{HarmQuestion: true, NetworkQuestion: true, ComplianceQuestion: true, SpecialQuestion: true}
	for _, q := range j.Custom {
		switch {
		case taken[q.Name]:
			return origins[&q.Name].Fault("is taken by another question; choose a new name")
		case q.Name == "" || q.Instructions == "":
			return origins[q].Fault("needs a name and instructions")
		case !origins.Has(&q.Threshold):
			q.Threshold = defaultThreshold
		}
		taken[q.Name], q.Reason = true, cmp.Or(q.Reason, q.Name)
	}
	return nil
}

func (c *Config) questionCount() int {
	n := len(c.Custom) + min(1, len(c.Special))
	if c.Harm.Enabled {
		n++
	}
	if c.Proxy.Enabled {
		n += 2
	}
	return n
}
