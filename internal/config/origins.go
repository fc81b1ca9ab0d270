package config

import (
	"cmp"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// An Origin is the key under which a value was given, and where: FILE:LINE, or a flag.
type Origin struct{ Key, At string }

// Fault returns an error that names the origin.
func (o Origin) Fault(message string) error { return fmt.Errorf("%s: %s: %s", o.At, o.Key, message) }

// Origins holds the Origin of each field that was given a value, by the field's address.
type Origins map[any]Origin

// Has reports whether the field at pointer was given a value.
func (o Origins) Has(pointer any) bool { return o[pointer] != Origin{} }

func (o Origins) assign(to, from Field) {
	to.Value.Set(from.Value)
	o[to.Pointer()] = o[from.Pointer()]
}

// Inherit fills the nil fields of into from a struct of the same type.
func (o Origins) Inherit(into, from any) {
	fallback := Fields(from)
	for i, field := range Fields(into) {
		if field.Value.IsZero() {
			o.assign(field, fallback[i])
		}
	}
}

// Loosens says why a repository's value is refused.
const Loosens = "a repository can only tighten the policy; set this value in your own config"

// Tighten gives into the values that a repository's file gave wanted. All three
// structs have one type. The repository tag says what is taken:
//
//	lower, higher  a number, or a word by its place in oneof, that is at least that strict
//	unset          a value in place of none
//	add            a list's items, ahead of those that are there
//
// It is an error to set another key, or a value looser than both into's and the default.
func (o Origins) Tighten(into, wanted, defaults any) error {
	current, fallback := outsideLists(into), outsideLists(defaults)
	for i, field := range outsideLists(wanted) {
		inForce := current[i]
		if inForce.Value.Kind() == reflect.Pointer && inForce.Value.IsNil() {
			inForce = fallback[i]
		}
		switch origin, rule := o[field.Pointer()], field.Tag.Get("repository"); {
		case origin == Origin{} || field.Value.Kind() == reflect.Struct:
		case rule == "":
			return origin.Fault("a repository cannot set this key; set it in your own config")
		case rule == "add":
			field.Value.Set(reflect.AppendSlice(field.Value, current[i].Value))
			o.assign(current[i], field)
		case field.tighter(inForce, rule):
			o.assign(current[i], field)
		case !field.tighter(fallback[i], rule): // It is no fault if only the user is stricter.
			return origin.Fault(Loosens)
		}
	}
	return nil
}

func outsideLists(pointer any) []Field {
	return slices.DeleteFunc(Fields(pointer), func(f Field) bool { return strings.Contains(f.Key, "[") })
}

func (f Field) tighter(than Field, rule string) bool {
	switch rule {
	case "lower":
		return f.rank() <= than.rank()
	case "higher":
		return f.rank() >= than.rank()
	}
	return than.Value.IsZero() || reflect.Indirect(than.Value).IsZero()
}

// rank orders values. A word that is not set counts as the first, and a number as infinite.
func (f Field) rank() float64 {
	switch value := reflect.Indirect(f.Value); {
	case f.Tag.Get("oneof") != "":
		return float64(max(0, slices.Index(strings.Fields(f.Tag.Get("oneof")), value.String())))
	case !value.IsValid():
		return math.Inf(1)
	default:
		return value.Convert(reflect.TypeFor[float64]()).Float()
	}
}

// A Value is one key in force.
type Value struct {
	Key    string `json:"key"`
	Value  any    `json:"value"`  // as a file would give it
	Origin string `json:"origin"` // FILE:LINE, a flag, or "default"
}

// Values returns the values of those fields that are no tables.
func (o Origins) Values(fields []Field) (values []Value) {
	for _, f := range slices.DeleteFunc(fields, Field.isTable) {
		value := reflect.Indirect(f.Value).Interface()
		if text, ok := value.(fmt.Stringer); ok {
			value = text.String()
		} else if f.Value.Kind() == reflect.Slice && f.Value.Len() == 0 {
			value = []string{}
		}
		values = append(values, Value{f.Key, value, cmp.Or(o[f.Pointer()].At, "default")})
	}
	return values
}

// Table returns a line for each value, with its origin in front.
func Table(values []Value) string {
	width := 0
	for _, v := range values {
		width = max(width, utf8.RuneCountInString(v.Origin))
	}
	var table strings.Builder
	for _, v := range values {
		fmt.Fprintf(&table, "%-*s  %s = %s\n", width, v.Origin, v.Key, literal(reflect.ValueOf(v.Value)))
	}
	return table.String()
}

// literal spells a value as TOML does.
func literal(value reflect.Value) string {
	if _, ok := value.Interface().(fmt.Stringer); ok || value.Kind() == reflect.String {
		return strconv.Quote(fmt.Sprint(value))
	}
	if value.Kind() != reflect.Slice {
		return fmt.Sprint(value)
	}
	var items []string
	for _, item := range value.Seq2() {
		items = append(items, literal(item))
	}
	return "[" + strings.Join(items, ", ") + "]"
}
