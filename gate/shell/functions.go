package shell

import (
	"slices"
	"strconv"

	"mvdan.cc/sh/v3/syntax"
)

type function struct {
	name     string
	body     *syntax.Stmt
	text     string // the code that body's positions refer to
	called   bool
	recurses bool
	active   bool
	spawns   int // of the active call
}

// define stores a function. The variable NAME() holds its index.
func (w *walker) define(decl *syntax.FuncDecl) {
	f := &function{body: decl.Body, text: w.text}
	if decl.Name != nil {
		f.name = decl.Name.Value
	}
	w.set(f.name+"()", strconv.Itoa(len(w.functions)))
	w.functions = append(w.functions, f)
}

// function returns the function that name is sure to mean, or nil.
func (w *walker) function(name string) *function {
	if i, err := strconv.Atoi(w.scalar(name + "()")); err == nil && i >= 0 && i < len(w.functions) {
		return w.functions[i]
	}
	return nil
}

func (w *walker) callFunction(f *function, args []string) {
	if f.active {
		f.recurses = true
		return
	}
	defer w.restore(w.frame)
	w.locals = &[]change{}
	w.makeLocal("@")
	w.set("@", args...)
	f.called, f.active, f.spawns, w.text = true, true, w.spawns, f.text
	w.stmt(f.body)
	f.active = false
	for _, local := range slices.Backward(*w.locals) {
		w.put(local.name, local.old)
	}
}

// makeLocal has a variable get its value back when the function returns.
func (w *walker) makeLocal(name string) {
	if w.locals != nil {
		*w.locals = append(*w.locals, change{name, w.variables[name]})
	}
}

// remainingFunctions follows, with unknown arguments, the functions that may
// be called in a way that the walk has not seen: by themselves, by a trap or by
// other shell code. Only a script that is run alone can be sure to leave one unused.
func (w *walker) remainingFunctions(alone bool) {
	mentioned, done, seen := map[string]bool{}, map[*function]bool{}, 0
	for again := true; again && w.spend(len(w.functions)); {
		for _, c := range w.found[seen:] {
			alone = alone && (c.Script == nil || c.Script.Language != Bash)
			if len(c.Args) > 0 {
				mentioned[c.Args[0]] = true
			}
		}
		again, seen = false, len(w.found)
		for _, f := range w.functions {
			if done[f] || !f.recurses && (f.called || alone && !mentioned[f.name]) {
				continue
			}
			done[f], again = true, true
			w.startedBy(f.name, func() { w.isolated(func() { w.callFunction(f, []string{Unknown}) }) })
		}
	}
}
