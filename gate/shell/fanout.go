package shell

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// FanOuts run a command for each name that they find or read.
const FanOuts = "xargs parallel find fd fdfind"

// startEach starts args for each item, which replaces the placeholder or, if
// there is none, is added at the end.
func (w *walker) startEach(c *Command, args []string, placeholder string, items []string) {
	defer w.restore(w.frame)
	w.stdin = unknownStream()
	uses := strings.Count(strings.Join(args, " "), placeholder)
	if placeholder == "" || uses == 0 {
		w.isolated(func() { w.start(c, slices.Concat(args, items)) })
		return
	}
	if !w.multiply(len(items)) {
		items = []string{Unknown}
	}
	for _, item := range items {
		if w.spend(uses * len(item)) {
			filled := edit(args, func(arg string) string { return strings.ReplaceAll(arg, placeholder, item) })
			w.isolated(func() { w.start(c, filled) })
		}
	}
}

func (w *walker) xargs(c *Command) {
	a := Split(c.Args[1:], XargsSpec)
	args, input := a.Operands, w.stdin.String()
	w.spend(len(input))
	if a.Has("-a --arg-file") {
		input = Unknown
	}
	items, placeholder := strings.Fields(input), ""
	if values := a.Values("-I -J -i --replace"); len(values) > 0 || c.Name() == "parallel" {
		items, placeholder = strings.Split(strings.TrimSpace(input), "\n"), cmp.Or(append(values, "{}")...)
	}
	if c.Name() == "parallel" {
		if i := slices.Index(args, ":::"); i >= 0 {
			args, items = args[:i], args[i+1:]
		}
		if !strings.Contains(strings.Join(args, " "), placeholder) {
			args = append(slices.Clip(args), placeholder)
		}
		args = joined(args)
	}
	if len(args) > 0 {
		w.startEach(c, args, placeholder, items)
	}
}

// A Search is the arguments of find, taken apart.
type Search struct {
	Roots []string
	Terms [][]string // each test, action and operator, with its value or command
}

const (
	findStarters = "-exec -execdir -ok -okdir"
	findValued   = `-name -iname -lname -ilname -path -ipath -wholename -iwholename -regex -iregex -samefile -newer
		-user -group -uid -gid -inum -printf -fprint -fprint0 -fprintf -fls`
)

// SplitFind takes the words after find apart.
func SplitFind(args []string) (s Search) {
	for len(args) > 0 && Listed("-H -L -P -E -x -f --", args[0]) {
		args = args[1:]
	}
	for ; len(args) > 0 && !strings.HasPrefix(args[0], "-") && !Listed("( !", args[0]); args = args[1:] {
		s.Roots = append(s.Roots, args[0])
	}
	if s.Roots == nil {
		s.Roots = []string{"."}
	}
	for len(args) > 0 {
		n := 1
		if Listed(findValued, args[0]) {
			n = min(2, len(args))
		}
		for Listed(findStarters, args[0]) && n < len(args) && args[n] != ";" && (args[n] != "+" || args[n-1] != "{}") {
			n++
		}
		s.Terms, args = append(s.Terms, args[:n]), args[n:]
	}
	return s
}

// Found returns patterns for the paths that the search would yield.
func (s Search) Found() (found []string) {
	var names []string
	for i, term := range s.Terms {
		excluded := i > 0 && Listed("! -not", s.Terms[i-1][0]) || i+1 < len(s.Terms) && s.Terms[i+1][0] == "-prune"
		if Listed("-name -iname -path", term[0]) && len(term) > 1 && !excluded {
			names = append(names, "/"+path.Base(term[1]))
		}
	}
	if len(names) == 0 || len(names)*len(s.Roots) > maxPasses {
		names = []string{""}
	}
	for _, root := range s.Roots {
		for _, name := range names {
			found = append(found, strings.TrimSuffix(root, "/")+"/"+Unknown+name)
		}
	}
	return found
}

func (w *walker) find(c *Command) {
	search := SplitFind(c.Args[1:])
	found := search.Found()
	for _, term := range search.Terms {
		if !Listed(findStarters, term[0]) || !w.spend(len(found)) {
			continue
		}
		if args := term[1:]; strings.Contains(strings.Join(args, " "), "{}") {
			w.startEach(c, args, "{}", found)
		} else {
			w.startEach(c, args, "", nil)
		}
	}
}

func (w *walker) fd(c *Command) {
	if i := slices.IndexFunc(c.Args, OneOf("-x -X --exec --exec-batch")); i > 0 {
		root := cmp.Or(Split(c.Args[1:i], "-e --extension -t --type -d --max-depth -E --exclude").Operand(1), ".")
		w.startEach(c, c.Args[i+1:], "{}", []string{root + "/" + Unknown})
	}
}
