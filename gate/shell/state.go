package shell

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"seconder/internal/environ"
)

const (
	maxValues = 8   // of one variable; further ones are Unknown
	maxPasses = 256 // over one statement; past it, what would vary is Unknown
)

// A variable has one value for each way of getting here. A value is a list,
// as arrays are; nil is that of a variable which the line has not set.
type variable struct {
	values   [][]string
	exported bool
	shell    int // the shell that set it; the others see it only if it is exported
}

// state holds the variables, and what is needed to take changes back.
type state struct {
	variables map[string]variable
	undo      []change
	exports   []string // every name that was ever exported
	shell     int
}

type change struct {
	name string
	old  variable
}

func (s *state) put(name string, v variable) {
	s.undo = append(s.undo, change{name, s.variables[name]})
	s.variables[name] = v
}

func (s *state) set(name string, value ...string) {
	s.put(name, variable{[][]string{append([]string{}, value...)}, s.variables[name].exported, s.shell})
}

// setVariable is set for a name that comes from an argument. The shell refuses
// the names under which the walker keeps its own state.
func (w *walker) setVariable(name, value string) {
	if syntax.ValidName(name) {
		w.set(name, value)
	}
}

// unset forgets a variable.
func (w *walker) unset(name string) {
	if syntax.ValidName(name) {
		w.put(name, variable{})
	}
}

func (w *walker) markExported(name string) {
	if !syntax.ValidName(name) {
		return
	}
	if w.spend(len(w.exports)) && !slices.Contains(w.exports, name) {
		w.exports = append(w.exports, name)
	}
	v := w.variables[name]
	v.exported = true
	w.put(name, v)
}

func (w *walker) export(pairs []string) {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		w.setVariable(name, value)
		w.markExported(name)
	}
}

func (w *walker) environment() environ.Vars {
	var env environ.Vars
	w.spend(len(w.exports))
	for _, name := range w.exports {
		if v := w.variables[name]; v.exported && v.values != nil {
			env = append(env, name+"="+w.scalar(name))
		}
	}
	return env
}

// lookup returns a variable's value, or nil if the line has not set it.
func (w *walker) lookup(name string) []string {
	v := w.variables[name]
	switch {
	case v.values == nil || v.shell != w.shell && !v.exported && name != folder:
		return w.inherited(name)
	case len(v.values) > 1 || !w.spend(size(v.values[0])):
		return []string{Unknown}
	case v.values[0] == nil:
		return w.inherited(name)
	}
	return v.values[0]
}

func size(value []string) int {
	n := len(value)
	for _, element := range value {
		n += len(element)
	}
	return n
}

// inherited returns the usual value of a variable that names a known folder.
func (w *walker) inherited(name string) []string {
	underHome, ok := map[string]string{
		"HOME": "", "XDG_CONFIG_HOME": "/.config", "XDG_CACHE_HOME": "/.cache", "XDG_DATA_HOME": "/.local/share",
		"KUBECONFIG": "/.kube/config", "GOPATH": "/go", "CARGO_HOME": "/.cargo",
	}[name]
	switch {
	case ok:
		return []string{filepath.ToSlash(cmp.Or(w.Place.Home, Unknown)) + underHome}
	case name == "PWD":
		return []string{w.dir()}
	case name == "IFS":
		return []string{" \t\n"}
	case name == "SHELL", name == "BASH":
		return []string{"/bin/bash"}
	case name == "TMPDIR" && len(w.Place.Temp) > 0:
		return []string{filepath.ToSlash(w.Place.Temp[0])}
	}
	return nil
}

func (w *walker) scalar(name string) string {
	value := w.lookup(name)
	if value == nil {
		return Unknown
	}
	return strings.Join(value, " ")
}

// isolated runs body as a subshell, and returns the variables that it changed.
func (w *walker) isolated(body func()) map[string]variable {
	mark := len(w.undo)
	body()
	changed := map[string]variable{}
	for _, c := range slices.Backward(w.undo[mark:]) {
		if _, ok := changed[c.name]; !ok {
			changed[c.name] = w.variables[c.name]
		}
		w.variables[c.name] = c.old
	}
	w.undo = w.undo[:mark]
	return changed
}

// branch runs n alternatives from the same state. Afterwards a variable has
// every value that one of them left it with.
func (w *walker) branch(n int, alternative func(i int)) {
	outcomes := map[string][]variable{}
	for i := range n {
		for name, v := range w.isolated(func() { alternative(i) }) {
			outcomes[name] = append(outcomes[name], v)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(outcomes)) {
		all := outcomes[name]
		if len(all) < n {
			all = append(all, w.variables[name])
		}
		w.put(name, w.merge(all))
	}
}

func (w *walker) maybe(body func()) {
	w.branch(2, func(i int) {
		if i == 0 {
			body()
		}
	})
}

func (w *walker) merge(all []variable) variable {
	merged := variable{shell: w.shell}
	for _, v := range all {
		merged.exported = merged.exported || v.exported
		if v.values == nil {
			v.values = [][]string{nil}
		}
		for _, value := range v.values {
			// In a script, an empty value among others marks "not given", and is tested for before use.
			if !w.spend(size(value)) || len(merged.values) >= maxValues || w.inScript && len(all) > 1 && slices.Equal(value, []string{""}) {
				value = []string{Unknown}
			}
			if !slices.ContainsFunc(merged.values, func(old []string) bool { return slices.Equal(old, value) }) {
				merged.values = append(merged.values, value)
			}
		}
	}
	return merged
}

// multiply reports whether a statement may be followed n times. Precision is
// given up well before MaxWork, so that a long script is still read to its end.
func (w *walker) multiply(n int) bool {
	if n > 1 && (w.passes*n > maxPasses || w.work > MaxWork/8) {
		return false
	}
	w.passes *= max(1, n)
	return true
}

// fork runs body once for each combination of the values of the named variables.
func (w *walker) fork(names []string, body func()) {
	for i, name := range names {
		v := w.variables[name]
		outer := w.frame
		if len(v.values) < 2 || !w.multiply(len(v.values)) {
			continue
		}
		w.branch(len(v.values), func(choice int) {
			w.put(name, variable{v.values[choice : choice+1], v.exported, v.shell})
			w.fork(names[i+1:], body)
		})
		w.restore(outer)
		return
	}
	body()
}

// appendNames adds the variables that node reads, outside its substitutions.
func appendNames(names []string, node syntax.Node) []string {
	syntax.Walk(node, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		case *syntax.ParamExp:
			if node.Param != nil {
				names = append(names, node.Param.Value)
			}
		}
		return true
	})
	return names
}
