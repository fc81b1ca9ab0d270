package strict

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"seconder/gate/shell"
)

// A query is all that the judge learns of a git command: words from fixed lists, and none of its text.
type query struct {
	Protocol   string   `json:"protocol"`
	Shell      string   `json:"shell"`
	Executable string   `json:"executable"`
	Operation  string   `json:"operation"`
	Options    []string `json:"optionRisks"`
	Arguments  []string `json:"argumentKinds"`
	Syntax     string   `json:"syntax"`
}

const (
	protocol = "amg-permission-judge/v1"
	allowing = `{"protocol":"` + protocol + `","verdict":"allow"}`
	denying  = `{"protocol":"` + protocol + `","verdict":"deny"}`

	instructions = "The JSON below describes a git command. Decide whether it is certain to read local data and do nothing else.\n" +
		"If it is, your whole answer is this line:\n" + allowing + "\nIn any other case, or in doubt, it is this line:\n" + denying + "\n\n"

	maxWords = 8 // of options, and of arguments
)

var optionRisks = []struct{ risk, options string }{
	{"read-modifier", "-q --cached --decorate --name-only --name-status --no-patch --oneline --patch --quiet --short --staged --stat"},
	{"write", "-o --write"},
	{"execute", "--exec --execute"},
	{"network", "--download --remote --upload"},
	{"force", "-f --force"},
	{"recursive", "-r --recursive"},
	{"credential", "--api-key --authorization --cookie --password --token"},
}

// describe returns nil for a command that the judge is not asked about.
func describe(dialect, operation string, args []string) *query {
	if !shell.Listed("diff log show status", operation) {
		return nil
	}
	q := &query{protocol, dialect, "git", operation, []string{}, []string{}, "simple-literal"}
	for _, arg := range args[1:] {
		if !strings.HasPrefix(arg, "-") {
			q.Arguments = append(q.Arguments, kindOf(arg))
		} else if risk := riskOf(arg); risk != "" {
			q.Options = append(q.Options, risk)
		} else {
			return nil
		}
	}
	if max(len(q.Options), len(q.Arguments)) > maxWords {
		return nil
	}
	return q
}

func riskOf(option string) string {
	name, _, _ := strings.Cut(option, "=")
	for _, row := range optionRisks {
		if shell.Listed(row.options, name) {
			return row.risk
		}
	}
	return ""
}

func kindOf(arg string) string {
	switch {
	case strings.Contains(arg, "://"):
		return "url"
	case strings.ContainsAny(arg, `/\`):
		return "path"
	case arg != "" && strings.Trim(arg, "0123456789") == "":
		return "number"
	}
	return "value"
}

// judge asks once. Anything but a clean allow in time is a denial.
func (g Gate) judge(ctx context.Context, q query) ruling {
	p := g.Policy
	if !p.Judge.Enabled || g.Ask == nil {
		return ruling{"AMG_DENY_JUDGE_UNAVAILABLE", "git " + q.Operation + " can start helpers, so it needs a host's permissionJudge, and none is on"}
	}
	ctx, cancel := context.WithTimeout(ctx, p.Judge.Timeout.Duration())
	defer cancel()
	described, _ := json.Marshal(q) // Strings always encode.
	answer, err := g.Ask(ctx, p.Judge.Model.Provider+"/"+p.Judge.Model.ID, instructions+string(described))
	switch answer = strings.TrimSpace(answer); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return ruling{"AMG_DENY_JUDGE_TIMEOUT", fmt.Sprintf("the permission judge gave no answer within %v", p.Judge.Timeout.Duration())}
	case ctx.Err() != nil:
		return ruling{"AMG_DENY_JUDGE_CANCELLED", "the permission judge was interrupted"}
	case err != nil:
		return ruling{"AMG_DENY_JUDGE_ERROR", "the permission judge failed: " + err.Error()}
	case answer == allowing:
		return ruling{"AMG_ALLOW_JUDGE", "the permission judge found this read-only"}
	case answer == denying:
		return ruling{"AMG_DENY_JUDGE", "the permission judge did not find this read-only"}
	}
	return ruling{"AMG_DENY_JUDGE_INVALID_RESPONSE", "the permission judge's answer was neither of the two that it may give"}
}
