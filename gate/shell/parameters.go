package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// parameter returns the elements that $name or ${…} expands to.
func (w *walker) parameter(p *syntax.ParamExp) []string {
	defer w.leave()
	if !w.enter() || p.Param == nil {
		return nil
	}
	value := w.elements(p)
	switch {
	case p.Slice != nil:
		w.substitutions(p)
		return []string{Unknown}
	case p.Repl != nil:
		old, with := w.value(p.Repl.Orig), w.value(p.Repl.With)
		value = edit(value, func(s string) string {
			if !matchesItself(old) || !w.spend(len(with)*strings.Count(s, old)) {
				return sibling(s)
			} else if p.Repl.All {
				return strings.ReplaceAll(s, old, with)
			}
			return strings.Replace(s, old, with, 1)
		})
	case p.Exp != nil:
		value = w.operate(p, value)
	}
	if value == nil || p.Length || p.Excl {
		return []string{Unknown}
	}
	return value
}

// elements returns the value of p's variable, before any operator.
func (w *walker) elements(p *syntax.ParamExp) []string {
	name, index := p.Param.Value, "0"
	if word, ok := p.Index.(*syntax.Word); ok {
		index = w.value(word)
	} else if p.Index != nil {
		w.substitutions(p.Index)
		index = Unknown
	}
	if n, err := strconv.Atoi(name); err == nil && n > 0 {
		name, index = "@", strconv.Itoa(n-1)
	} else if name == "@" || name == "*" {
		name, index = "@", name
	}
	value := w.lookup(name)
	n, err := strconv.Atoi(index)
	switch {
	case value == nil || index == "@":
		return value
	case index == "*":
		return []string{strings.Join(value, " ")}
	case err == nil && n >= 0 && n < len(value):
		return value[n : n+1]
	case err == nil && n >= 0 && !slices.Contains(value, Unknown):
		return []string{""}
	}
	return []string{Unknown}
}

// operate applies an operator such as :- or %. A variable that the line does
// not set is taken to be unset, so that its default is checked.
func (w *walker) operate(p *syntax.ParamExp, value []string) []string {
	operand := w.value(p.Exp.Word)
	empty := strings.Join(value, "") == ""
	switch op := p.Exp.Op; op {
	case syntax.AssignUnset, syntax.AssignUnsetOrNull, syntax.DefaultUnset, syntax.DefaultUnsetOrNull:
		if !empty {
			return value
		}
		if op == syntax.AssignUnset || op == syntax.AssignUnsetOrNull {
			w.set(p.Param.Value, operand)
		}
		return []string{operand}
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		if empty && value != nil && op == syntax.AlternateUnsetOrNull {
			return value
		}
		return []string{operand}
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		return value
	case syntax.LowerAll:
		return edit(value, strings.ToLower)
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix:
		return edit(value, func(s string) string {
			if i := strings.LastIndex(s, strings.TrimSuffix(operand, "*")); i >= 0 && (operand == "/*" || operand == ".*") {
				return s[:i]
			} else if matchesItself(operand) {
				return strings.TrimSuffix(s, operand)
			}
			return sibling(s)
		})
	case syntax.RemSmallPrefix, syntax.RemLargePrefix:
		if matchesItself(operand) {
			return edit(value, func(s string) string { return strings.TrimPrefix(s, operand) })
		}
	}
	return nil
}

// matchesItself reports whether a pattern has no wildcard and no anchor.
func matchesItself(pattern string) bool {
	return pattern != "" && !strings.ContainsAny(pattern, "*?[#%"+Unknown)
}

// sibling is some other name in the folder of file.
func sibling(file string) string { return file[:strings.LastIndexByte(file, '/')+1] + Unknown }

func edit(value []string, change func(string) string) []string {
	value = slices.Clone(value)
	for i := range value {
		value[i] = change(value[i])
	}
	return value
}

func (w *walker) assign(a *syntax.Assign) {
	name := a.Name.Value
	var value []string
	if a.Array == nil {
		value = []string{w.value(a.Value)}
	} else {
		for _, element := range a.Array.Elems {
			if element.Index != nil {
				w.substitutions(element.Index)
			}
			if element.Value != nil {
				value = append(value, w.fields([]*syntax.Word{element.Value})...)
			}
		}
	}
	switch {
	case a.Index != nil:
		w.substitutions(a.Index)
		value = []string{Unknown}
	case a.Append && a.Array != nil:
		value = slices.Concat(w.lookup(name), value)
	case a.Append:
		value[0] = strings.Join(w.lookup(name), " ") + value[0]
	}
	if w.spend(size(value)) {
		w.set(name, value...)
	}
	if a.Value != nil && !a.Append && w.fromArguments(a.Value) {
		w.set(copyOfArgument+name, value...)
	}
}

// declare follows export, local, declare and readonly.
func (w *walker) declare(decl *syntax.DeclClause) {
	args := []string{decl.Variant.Value}
	for _, a := range decl.Args {
		if a.Name == nil {
			args = append(args, w.fields([]*syntax.Word{a.Value})...)
			continue
		}
		if decl.Variant.Value == "local" {
			w.makeLocal(a.Name.Value)
		}
		if !a.Naked {
			w.assign(a)
		} else if a.Index != nil {
			w.substitutions(a.Index)
		}
		args = append(args, a.Name.Value)
	}
	w.declared(args)
}

// declared applies a declaration whose words have been expanded.
func (w *walker) declared(args []string) {
	a := Split(args[1:], "")
	for _, operand := range a.Operands {
		name, value, assigns := strings.Cut(operand, "=")
		if a.Has("-n") { // A reference to another variable.
			w.setVariable(name, Unknown)
		} else if assigns {
			w.setVariable(name, value)
		}
		if args[0] == "export" || a.Has("-x") {
			w.markExported(name)
		}
	}
}
