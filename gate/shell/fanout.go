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
	a := Split(c.Args[1:], `+ -a --arg-file -d --delimiter -E -I -J -i? -e? -l? -L -n --max-args -P --max-procs -s
		--max-chars -R -S --process-slot-var -j --jobs --colsep --results --joblog --env --sshlogin --timeout --halt --delay --retries`)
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

// findRoots returns the folders that find searches, given its arguments.
func findRoots(args []string) []string {
	for len(args) > 0 && Listed("-H -L -P -E -x -f --", args[0]) {
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || arg == "(" || arg == "!" })
	if end >= 0 {
		args = args[:end]
	}
	if len(args) == 0 {
		return []string{"."}
	}
	return args
}

// Found returns patterns for the paths that find would yield, given its arguments.
func Found(args []string) []string {
	var names, found []string
	for i := 0; i+1 < len(args); i++ {
		excluded := i > 0 && Listed("! -not", args[i-1]) || i+2 < len(args) && args[i+2] == "-prune"
		if Listed("-name -iname -path", args[i]) && !excluded {
			names = append(names, "/"+path.Base(args[i+1]))
		}
	}
	roots := findRoots(args)
	if len(names) == 0 || len(names)*len(roots) > maxPasses {
		names = []string{""}
	}
	for _, root := range roots {
		for _, name := range names {
			found = append(found, strings.TrimSuffix(root, "/")+"/"+Unknown+name)
		}
	}
	return found
}

func (w *walker) find(c *Command) {
	found := Found(c.Args[1:])
	for rest := c.Args; w.spend(len(found)); {
		i := slices.IndexFunc(rest, func(arg string) bool { return Listed("-exec -execdir -ok -okdir", arg) })
		if i < 0 {
			return
		}
		rest = rest[i+1:]
		end := 0
		for end < len(rest) && rest[end] != ";" && (rest[end] != "+" || end == 0 || rest[end-1] != "{}") {
			end++
		}
		if args := rest[:end]; strings.Contains(strings.Join(args, " "), "{}") {
			w.startEach(c, args, "{}", found)
		} else {
			w.startEach(c, args, "", nil)
		}
		rest = rest[end:]
	}
}

func (w *walker) fd(c *Command) {
	if i := slices.IndexFunc(c.Args, func(arg string) bool { return Listed("-x -X --exec --exec-batch", arg) }); i > 0 {
		root := cmp.Or(Split(c.Args[1:i], "-e --extension -t --type -d --max-depth -E --exclude").Operand(1), ".")
		w.startEach(c, c.Args[i+1:], "{}", []string{root + "/" + Unknown})
	}
}
