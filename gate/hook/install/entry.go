package install

import (
	"fmt"
	"strings"

	"seconder/gate/hook"
	"seconder/gate/shell"
)

// An entry is the gate's hook in the settings of Claude Code or Codex.
type entry struct {
	matcher string
	line    string
	fields  string // further members of the handler, as JSON
}

const (
	noAnswer = "DENY: seconder gate gave no answer; ask the user to run seconder install again"

	// These lines turn all but an answer into status 2: after any other failure, both hosts go on to run the command.
	shellLine      = `a=$(%s) && case $a in '{}') exit;; '{"hookSpecificOutput":'*'}}') printf %%s "$a"; exit;; esac; echo '%s' >&2; exit 2`
	powerShellLine = `$a = & %s %s; if ($?) { if ([string]$a -eq '{}') { exit 0 }; ` +
		`if ([string]$a -like '{?hookSpecificOutput?:*}}') { $a; exit 0 } }; Write-Error '%s'; exit 2`
)

func newEntry(host hook.Host, command []string, windows bool) entry {
	// Only the host can block when the line times out or cannot start.
	e := entry{matcher: "Bash|apply_patch", fields: `"onFailure": "block"`}
	if host == hook.Claude {
		e.matcher = "Bash|PowerShell|Monitor|Read|Grep|Edit|MultiEdit|Write|NotebookEdit"
	}
	if !windows {
		e.line = fmt.Sprintf(shellLine, shell.Quote(command), noAnswer)
		return e
	}
	// Every Windows has PowerShell, and Codex uses it unasked. The line has no double quote, which would not survive a command line.
	if host == hook.Claude {
		e.fields += `, "shell": "powershell"`
	}
	e.line = fmt.Sprintf(powerShellLine, quotePowerShell(command[0]), strings.Join(command[1:], " "), noAnswer)
	return e
}

// PowerShell ends a string at a typographic quote too.
func quotePowerShell(text string) string {
	return "'" + strings.NewReplacer("'", "''", "‘", "‘‘", "’", "’’", "‚", "‚‚", "‛", "‛‛").Replace(text) + "'"
}

// widens reports whether the entry is for the tools of matcher, and for more.
func (e entry) widens(matcher string) bool { return strings.HasPrefix(e.matcher, matcher+"|") }

// group is the entry as an item of the PreToolUse list.
func (e entry) group(made part) string {
	return fmt.Sprintf(`{"matcher": %s, "hooks": [{"type": "command", "command": %s, %s}]}`, encode(e.matcher), encode(e.command(made)), e.fields)
}

// A part is a level of the settings, from the outside in.
type part int

const (
	theFile     part = iota
	theObject        // the file's outer braces
	theHooks         // its member "hooks"
	theList          // hooks.PreToolUse
	theGroup         // an item of that list
	theHandlers      // the group's member "hooks"
	theHandler
)

// mark ends the line with a comment that names the outermost part which install
// had to make, so that uninstall leaves an empty part that was there before.
func (p part) mark() string {
	return " # seconder install made this " + [...]string{"file", "object", "table", "list", "entry"}[p]
}

func (e entry) command(made part) string { return e.line + made.mark() }

// madeBy reads the mark of a command, if it is seconder's.
func madeBy(command string) (made part, ours bool) {
	for made := range theGroup + 1 {
		if strings.HasSuffix(command, made.mark()) {
			return made, true
		}
	}
	return 0, false
}
