// Package shell works out what a bash command line would run and touch, from
// its syntax tree and without running any of it. Start with Analyze.
//
// It follows what the line itself says: variables, folders, pipes, functions
// and wrappers such as env or xargs. It does not see what a program does once
// started; a make target or a test can do anything.
package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"seconder/internal/environ"
)

// Unknown stands in a word for a part that only running the line would reveal.
// No real argument can hold it.
const Unknown = "\x00"

// Known reports whether all of word is known.
func Known(word string) bool { return !strings.Contains(word, Unknown) }

// Show returns word as a message may print it.
func Show(word string) string { return strings.ReplaceAll(word, Unknown, "…") }

// A Command is one program that a line would start or, if it has no Args, the
// redirects of one.
type Command struct {
	Args       []string     // after expansion, with globs left as written
	Env        environ.Vars // what the line sets or exports for it
	Dir        string       // its folder
	Source     string       // the text that it was found in
	Via        []string     // the wrappers and functions that start it, outermost first
	Wrapper    bool         // it starts other commands, which are listed after it
	Multiplies bool         // it is a function that starts itself in a new process
	Remote     bool         // it runs on another machine or in a container, whose files are not ours
	Input      Input        // of one of the Clients
	Script     *Script      // the code that it would run, if it is an interpreter or a file
	Accesses   []Access
	Output     string // what is written to an Access with Stdout set
}

// Name is the program's name without folder, version or .exe: python for
// /usr/bin/python3.12. It is empty for redirects.
func (c Command) Name() string {
	if len(c.Args) == 0 {
		return ""
	}
	// The file systems of macOS and Windows ignore case.
	name := strings.TrimSuffix(strings.ToLower(path.Base(strings.ReplaceAll(c.Args[0], `\`, "/"))), ".exe")
	switch stem := strings.TrimRight(name, "0123456789."); stem {
	case "python", "pypy", "pip", "ruby", "perl", "php", "lua", "gem", "proxychains":
		return stem
	}
	return name
}

// String returns the command as a line for people to read.
func (c Command) String() string {
	if len(c.Args) > 0 {
		return Show(Quote(c.Args))
	}
	var parts []string
	for _, access := range c.Accesses {
		parts = append(parts, [...]string{"<", ">", ">>", "connect"}[access.Mode], Show(access.Target))
	}
	return strings.Join(parts, " ")
}

// Clients take statements for a database or a name server, in their arguments or on stdin.
const Clients = `psql pgcli mysql mariadb mycli mysqlsh sqlite sqlite3 litecli duckdb sqlcmd sqlplus isql usql cockroach clickhouse clickhouse-client
	cqlsh cypher-shell snowsql snow bq trino presto beeline hive spark-sql influx turso wrangler mongo mongosh redis-cli valkey-cli keydb-cli nsupdate`

// An Input is what a command gets on stdin: text from the line, or a file.
type Input struct{ Text, File string }

// An Access is the use of a file or a host.
type Access struct {
	Mode   Mode
	Target string // a path as written, or for Connect a host or URL
	Stdout bool   // the file receives the command's Output
}

// Mode says how a target is used.
type Mode int

// The ways to use a target.
const (
	Read Mode = iota
	Write
	Append
	Connect
)

// Language names what a script is written in.
type Language string

// The languages that are told apart. A file that is run by its path has none
// until its first line is read.
const (
	Bash   Language = "shell"
	Python Language = "python"
	Ruby   Language = "ruby"
	Perl   Language = "perl"
	Node   Language = "node"
	PHP    Language = "php"
	Awk    Language = "awk"
	Lua    Language = "lua"
)

// A Script is code that a command would run: a file, or text from the line.
// Shell text is analysed with the line, and is a Script only if some of it is
// Unknown.
type Script struct {
	Language Language
	Path     string // as written; empty for text
	Text     string
	Args     []string
}

// Quote joins arguments into a line that keeps their boundaries.
func Quote(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = arg
		if arg == "" || strings.ContainsFunc(arg, special) || i == 0 && (strings.Contains(arg, "=") || syntax.IsKeyword(arg)) {
			words[i] = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

func special(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-+=@%:,./"+Unknown, r)
}

// PatchAccesses returns the files that a patch uses, in the format of the
// apply_patch tool of Codex and OpenCode.
func PatchAccesses(patch string) []Access {
	var accesses []Access
	for line := range strings.Lines(patch) {
		header, file, _ := strings.Cut(strings.TrimSpace(line), ":")
		switch file = strings.TrimSpace(file); header {
		case "*** Add File", "*** Delete File", "*** Move to":
			accesses = append(accesses, Access{Mode: Write, Target: file})
		case "*** Update File": // An edit keeps the rest of the file, as appending does.
			accesses = append(accesses, Access{Mode: Read, Target: file}, Access{Mode: Append, Target: file})
		}
	}
	return accesses
}
