package strict

import (
	"errors"
	"strings"
	"unicode"
)

// A dialect is as much of a shell's grammar as tells literal words from all else.
// What it does not know to be literal is never allowed, so it need not know more.
type dialect struct {
	name      string
	quotes    string
	escape    rune
	active    string // means something outside quotes
	inDouble  string // means something between double quotes too
	anywhere  string // means something however it is quoted, to the shell or to a Windows program that splits its own command line
	readOnly  string // the programs that may be allowed
	harmful   string // programs that are denied as dangerous, not merely as unknown
	escapable string // between double quotes, the escape acts before these; it is literal before others
}

var dialects = []dialect{{
	name: "bash", quotes: `'"`, escape: '\\', escapable: "\"\\$`",
	active:   ";|&<>`$*?[]{}~!()",
	inDouble: "`$",
	readOnly: "cat echo grep head ls pwd stat tail wc whereis which",
	harmful: `bash chgrp chmod chown cp curl dd fish install ln mkdir mkfs mv nc reboot rm rmdir rsync scp sh shutdown ssh
		su sudo tee touch truncate wget zsh`,
}, {
	name: "powershell", quotes: `'"`, escape: '`', escapable: `"`,
	active:   ";|&<>$@(){},%",
	inDouble: "`$",
	anywhere: "*?[]\"‘’‚‛“”„–—―", // It reads typographic quotes and dashes as plain ones.
	readOnly: "where",
	harmful: `add-content clear-content copy-item invoke-command invoke-expression invoke-restmethod invoke-webrequest move-item
		new-item out-file remove-item rename-item set-content set-item start-process stop-computer stop-process`,
}, {
	name: "cmd", quotes: `"`, escape: '^',
	active:   "&|<>()",
	anywhere: `%!*?[]"`,
	readOnly: "find findstr where",
	harmful: `bitsadmin call certutil cmd copy curl del erase format md mkdir move powershell rd ren rename rmdir robocopy
		shutdown start taskkill xcopy`,
}}

// split returns the words of line, and whether it holds nothing but literal words.
func (d dialect) split(line string) (words []string, literal bool, err error) {
	var word []rune // nil between words
	var quote rune
	literal = true
	add := func(r rune) {
		word = append(word, r)
		literal = literal && !strings.ContainsRune(d.anywhere, r) && (unicode.IsPrint(r) || r == '\t')
	}
	runes := []rune(strings.Trim(line, " \t\r\n") + " ")
	for i := 0; i < len(runes); i++ {
		r, next := runes[i], runes[min(i+1, len(runes)-1)]
		switch {
		case r == d.escape && (quote == 0 || quote == '"' && strings.ContainsRune(d.escapable, next)):
			if i++; i == len(runes)-1 {
				return nil, false, errors.New("the command ends in an escape character")
			}
			// PowerShell turns `n into a new line, and an escaped sign may be read again by the program.
			literal = literal && (d.name == "bash" || next == ' ')
			add(next)
		case quote != 0 && r == quote:
			// Each shell reads a doubled quote in its own way, and a Windows program takes \" for a quote.
			literal = literal && next != quote && (d.name == "bash" || runes[i-1] != '\\')
			quote = 0
		case quote != 0:
			literal = literal && (quote != '"' || !strings.ContainsRune(d.inDouble, r))
			add(r)
		case strings.ContainsRune(d.quotes, r):
			quote, word = r, append([]rune{}, word...)
		case r == ' ', r == '\t', r == '\n', r == '#' && word == nil, strings.ContainsRune(d.active, r):
			literal = literal && (r == ' ' || r == '\t')
			if word != nil {
				words, word = append(words, string(word)), nil
			}
		default:
			add(r)
		}
	}
	if quote != 0 {
		return nil, false, errors.New("the command has a quote that is not closed")
	}
	return words, literal, nil
}

// Quote joins arguments into a line of PowerShell or cmd. An argument that holds a double quote makes it not literal.
func Quote(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = `"` + strings.ReplaceAll(arg, `"`, `""`) + `"`
	}
	return strings.Join(words, " ")
}
