package rules

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"seconder/gate/shell"
	"seconder/internal/secret"
)

const (
	// printers open no file, whatever their arguments.
	printers = "echo printf pwd true false basename dirname"

	searchFlags = `-i -v -n -c -o -w -x -q -l -H -F -P -a -b -s --ignore-case --invert-match --line-number --count --only-matching --word-regexp
		--quiet --files-with-matches --files-without-match --with-filename --no-filename --fixed-strings --text --null `
	searchSpec = "-e -A -B -C -m --regexp --after-context --before-context --context --max-count "
)

// readers lack every option that writes, starts a program, follows links in a folder, or takes a file of names, patterns or settings.
var readers = []usage{
	{names: "grep egrep fgrep", flags: searchFlags + "-r -R -h -L -I -E -G -z -Z --recursive --extended-regexp --perl-regexp --no-messages --color",
		spec: searchSpec + "--include --exclude --exclude-dir --binary-files", script: "-e --regexp"},
	{names: "rg", flags: searchFlags + `-S -N -I -U -u -0 --smart-case --case-sensitive --no-line-number --files --hidden --no-ignore --heading --no-heading
		--multiline --multiline-dotall --pcre2 --count-matches --column --vimgrep --no-messages --trim`,
		spec: searchSpec + "-g -t -T -r -M --glob --type --type-not --replace --max-depth --max-columns --color --sort", script: "-e --regexp --files"},
	{names: "sed", flags: "-n -E -r", spec: "-e", script: "-e"},
	{names: "awk", spec: "-F", script: " "},
	{names: "jq", flags: "-r -c -s -e -S -M -j", script: " "},
	{names: "ls", flags: "-1 -l -a -A -h -R -F -d -t -r -S -p -s -i -n --color"},
	{names: "tree", flags: "-a -d -f --noreport", spec: "-I -P -L"},
	{names: "cat", flags: "-n -b -s -A -v -e -t -E -T"},
	{names: "head tail", flags: "-q -v", spec: "-n -c --lines --bytes"},
	{names: "nl", spec: "-b -v -w -n -s"},
	{names: "wc", flags: "-l -w -c -m -L --lines --words --bytes"},
	{names: "sort", flags: "-n -r -u -f -h -V -s -b -g", spec: "-k -t"},
	{names: "uniq", flags: "-c -d -u -i"},
	{names: "cut paste", flags: "-s", spec: "-d -f -c -b"},
	{names: "tr", flags: "-d -s -c"},
	{names: "diff cmp comm", flags: "-u -q -w -b -B -i -s -1 -2 -3", spec: "-U"},
	{names: "du", flags: "-s -h -a -c -k", spec: "-d --max-depth"},
	{names: "od hexdump", flags: "-c -C -b -x"},
	{names: "cd tac rev stat file md5sum sha1sum sha256sum"},
	{names: "xargs", flags: "-0 -r --no-run-if-empty", spec: "+ -n -L -I"},
	{names: "find git " + printers}, // These have checks of their own.
}

// spellCounts puts in the option of head -20 and grep -3.
func spellCounts(args []string) {
	option := map[string]string{"head": "-n", "tail": "-n", "grep": "-C", "egrep": "-C", "fgrep": "-C"}[args[0]]
	for i, word := range args[1:] {
		if option != "" && len(word) > 1 && strings.TrimRight(word, "0123456789") == "-" && !shell.Listed("-n -c -e --", args[i]) {
			args[i+1] = option + word[1:]
		}
	}
}

// reviewReader returns a reader's words in a form that every version of it reads alike:
// each option with its value attached, then "--", then the operands.
func (s Scope) reviewReader(name string, allowed usage, a shell.Arguments) ([]string, error) {
	args, scripts, files := []string{name}, []string(nil), slices.Clone(a.Operands)
	if name == "tr" {
		scripts, files = files, nil
	} else if allowed.script != "" && !a.Has(allowed.script) && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	for _, o := range a.Options {
		switch {
		case o.Name == "-R" && name != "ls": // It would follow links.
			args = append(args, "-r")
		case o.Value == "" && shell.Listed(allowed.spec, o.Name), name == "tree" && o.Value != "":
			args = append(args, o.Name, o.Value)
		case o.Value != "" && strings.HasPrefix(o.Name, "--"):
			args = append(args, o.Name+"="+o.Value)
		default:
			args = append(args, o.Name+o.Value)
		}
	}
	if err := reviewScripts(name, slices.Concat(scripts, a.Values("-e"))); err != nil {
		return nil, err
	} else if name == "uniq" && len(files) > 1 {
		return nil, errors.New("uniq writes to its second file; name one")
	}
	if name == "rg" { // Its settings can name programs, and its ignore files lie outside too.
		args = append(args, "--no-config", "--no-ignore")
	}
	searched := slices.Clone(files)
	for i, word := range files {
		var err error
		if files[i], searched[i], err = s.reviewFile(word); err != nil {
			return nil, err
		} else if name == "diff" && !s.inCheckout(searched[i]) { // In a folder, it follows links.
			return nil, errors.New("diff reads only the repository's own files; use cmp, or read both")
		}
	}
	if name == "jq" { // Before 1.7, it wants its filter before "--". The space keeps that from being an option.
		args, scripts = append(args, " "+strings.Join(scripts, "")), nil
	}
	excludes, err := s.excludeSecrets(name, a, searched)
	return slices.Concat(args, excludes, []string{"--"}, scripts, files), err
}

// excludeSecrets returns the options that keep a search of folders from their secret files.
// Outside a run no option can be added, so it refuses a search that would meet one.
func (s Scope) excludeSecrets(name string, a shell.Arguments, folders []string) (options []string, err error) {
	exclude := "--exclude="
	if name == "rg" {
		exclude = "--glob=!"
	} else if !strings.HasSuffix(name, "grep") || !a.Has("-r -R --recursive") {
		return nil, nil
	}
	if len(folders) == 0 {
		folders = []string{s.Place.Dir}
	}
	for _, folder := range folders {
		if s.Place.Files != nil {
			for _, glob := range s.Place.Files.Secrets(folder) {
				options = append(options, exclude+glob)
			}
		} else if s.searchesEnvFile(folder, name, a) {
			return nil, errors.New("the folder holds an env file, which this would search; use git grep, or --include")
		}
	}
	return options, nil
}

// searchesEnvFile reports whether a search of a folder on this machine would meet an env file.
func (s Scope) searchesEnvFile(dir, name string, a shell.Arguments) (found bool) {
	wanted := a.Values("--include -g --glob")
	_ = filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		switch base := filepath.Base(file); {
		case err != nil:
		case base == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Type().IsRegular() && secret.IsEnv(s.fromTop(file), s.Exempt):
			skipped := name == "rg" && base[0] == '.' && !a.Has("--hidden -u") && wanted == nil
			mayMatch := func(glob string) bool { return fits("."+glob, "."+base) || strings.ContainsAny(glob, "!{/") }
			if found = !skipped && (wanted == nil || slices.ContainsFunc(wanted, mayMatch)); found {
				return fs.SkipAll
			}
		}
		return nil //nolint:nilerr // What cannot be listed cannot be searched.
	})
	return found
}

// scriptForms match the scripts that only choose and print text. Programs differ
// on where a pattern ends if a bracket holds its delimiter or a bracket, so none may.
var scriptForms = sync.OnceValue(func() map[string]*regexp.Regexp {
	text := func(end string) string { return `([^` + end + `\\[\n]|\\[^c\n]|\[\^?[\w .,:;"'()=*+-]+\])*` }
	replace := func(end string) string { return `s` + end + text(end) + end + text(end) + end + `[gpI\d]*` }
	pattern := `/` + text(`/`) + `/`
	address := `(\+?\d+|\$|` + pattern + `)`
	simple := `(` + address + `(,` + address + `)?!? ?)?([pdq=]|` + replace(`/`) + `|` + replace(`#`) + `|` + replace(`\|`) + `)`
	value := `(\$?(\d+|NF|NR)|FNR|FILENAME|length|"([^"\\\n]|\\[nt])*")`
	test := `!?(` + pattern + `|` + value + ` *([<>=!]=|[<>]) *` + value + `)`
	return map[string]*regexp.Regexp{
		"sed": regexp.MustCompile(`^` + simple + `(; ?` + simple + `)*;?$`),
		"awk": regexp.MustCompile(`^(` + test + `( *(,|&&|\|\|) *` + test + `)*)? *(\{ *(print|printf)( ` + value + `([ ,]*` + value + `)*)?[ ;]*\})?$`),
	}
})

func reviewScripts(name string, scripts []string) error {
	for _, script := range scripts {
		switch {
		case shell.Listed("sed awk", name) && !scriptForms()[name].MatchString(script):
			return fmt.Errorf("a reviewer's %s may only choose and print text, as in sed -n '/from/,/to/p', sed s/a/b/ or awk 'NR>9 {print $1}'", name)
		case name == "jq" && containsAny(script, "import include modulemeta env ENV"):
			return errors.New("a reviewer's jq may read no module and no variable; leave out the words import, include and env, or use grep")
		}
	}
	return nil
}

const (
	findFlags = "( ) ! -not -a -and -o -or -print -print0 -prune -empty -quit -ls"
	findSpec  = "-name -iname -path -ipath -wholename -regex -iregex -regextype -type -maxdepth -mindepth -size -mtime -mmin -perm -printf -newer"
)

// reviewFind checks the folders and the expression, and puts the safe word for each file into args.
func (s Scope) reviewFind(args []string) (err error) {
	inExpression := false
	for i := 1; i < len(args) && err == nil; i++ {
		inExpression = inExpression || strings.IndexAny(args[i], "-(!") == 0
		switch word := args[i]; {
		case !inExpression:
			args[i], _, err = s.reviewFile(word)
		case shell.Listed(findSpec, word) && i+1 < len(args):
			if i++; word == "-newer" {
				args[i], _, err = s.reviewFile(args[i])
			}
		case !shell.Listed(findFlags, word):
			err = fmt.Errorf("%.60q is not for a reviewer's find; use %s %s, and pipe the names into xargs", word, findSpec, findFlags)
		}
	}
	return err
}

// execAsXargs turns a find that ends in -exec into a pipe to xargs, whose commands are each reviewed.
func execAsXargs(pipeline []shell.Simple) []shell.Simple {
	if len(pipeline) == 0 || pipeline[0].Args[0] != "find" {
		return pipeline
	}
	find, xargs := pipeline[0], pipeline[0]
	at, last := slices.Index(find.Args, "-exec"), len(find.Args)-1
	switch {
	case at < 0 || slices.Contains(find.Args, "-print") || slices.Index(find.Args, find.Args[last]) != last:
		return pipeline
	case find.Args[last] == ";":
		xargs.Args = slices.Concat([]string{"xargs", "-0", "-I{}"}, find.Args[at+1:last])
	case find.Args[last] == "+" && find.Args[last-1] == "{}":
		xargs.Args = slices.Concat([]string{"xargs", "-0"}, find.Args[at+1:last-1])
	default:
		return pipeline
	}
	find.Args, find.Stdout, xargs.Globs = append(find.Args[:at:at], "-print0"), shell.Usual, nil
	find.Globs = slices.DeleteFunc(find.Globs, func(i int) bool { return i >= at })
	return slices.Concat([]shell.Simple{find, xargs}, pipeline[1:])
}
