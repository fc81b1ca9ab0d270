package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A Field is one key of a struct. A nil pointer or list is a key that is not set.
// Beside toml or json, which names the key, these tags count:
//
//	oneof       the words that a text may be
//	range       the least whole number, and optionally the greatest
//	is          the kind of value, for a Checker
//	pattern     "true" for a prefix or a glob, which must pass Visible
//	repository  how a repository may set the key; see Origins.Tighten
//
// On a list they describe each item.
type Field struct {
	Key   string // as harm.enabled or exceptions[1].pattern
	Tag   reflect.StructTag
	Value reflect.Value
}

// A Checker says what a value of a kind must be, and whether this one is.
type Checker func(kind string, value reflect.Value) (want string, ok bool)

// Fields lists the keys of the struct at pointer, with its tables and all that they hold.
func Fields(pointer any) []Field { return appendFields(nil, "", reflect.ValueOf(pointer).Elem()) }

func appendFields(all []Field, prefix string, table reflect.Value) []Field {
	for field, value := range table.Fields() {
		name := cmp.Or(field.Tag.Get("toml"), field.Tag.Get("json"))
		switch f := (Field{prefix + name, field.Tag, value}); {
		case field.Anonymous:
			all = appendFields(all, prefix, value)
		case name == "" || name == "-":
		case value.Kind() == reflect.Struct:
			all = appendFields(append(all, f), f.Key+".", value)
		default:
			all = append(all, f)
			for i := 0; f.isTable() && i < value.Len(); i++ {
				entry := Field{Key: item(f.Key, i+1), Value: value.Index(i).Elem()}
				all = appendFields(append(all, entry), entry.Key+".", entry.Value)
			}
		}
	}
	return all
}

func item(list string, n int) string { return list + "[" + strconv.Itoa(n) + "]" }

// Pointer returns the field's address, by which Origins know it.
func (f Field) Pointer() any { return f.Value.Addr().Interface() }

// isTable reports whether the field is a table, or a list of pointers to tables.
func (f Field) isTable() bool {
	t := f.Value.Type()
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Pointer
}

func (f Field) zero() reflect.Value {
	if f.Value.Kind() == reflect.Pointer {
		return reflect.Zero(f.Value.Type().Elem())
	}
	return reflect.Zero(f.Value.Type())
}

// Check returns an error, worded to follow the key, if the value does not fit the tags.
func (f Field) Check(check Checker) error {
	values := []reflect.Value{reflect.Indirect(f.Value)}
	switch {
	case f.isTable() || !values[0].IsValid():
		return nil
	case f.Value.Kind() == reflect.Slice:
		values = nil
		for _, value := range f.Value.Seq2() {
			values = append(values, value)
		}
	}
	for _, value := range values {
		if want, ok := f.describe(value, check); !ok && value.CanInt() {
			return errors.New("must be " + want) // The number may not be as the file spells it.
		} else if !ok {
			return fmt.Errorf("must be %s, not %.80s", want, literal(value))
		}
		if f.Tag.Get("pattern") != "" {
			if err := Visible(value.String()); err != nil {
				return fmt.Errorf("%.80s %w", literal(value), err)
			}
		}
	}
	return nil
}

func (f Field) describe(value reflect.Value, check Checker) (want string, ok bool) {
	switch words := strings.Fields(f.Tag.Get("oneof")); {
	case value.Kind() == reflect.Struct:
		return "one table of keys", true
	case f.isTable():
		return "a list of tables, each of which starts with a line [[" + f.Key + "]]", true
	case value.Kind() == reflect.Slice:
		return `a list of texts, as in ["a", "b"]`, true
	case f.Tag.Get("is") != "":
		return check(f.Tag.Get("is"), value)
	case len(words) > 0:
		last := len(words) - 1
		return strings.Join(words[:last], ", ") + " or " + words[last], slices.Contains(words, value.String())
	case value.CanInt():
		least, most := int64(0), int64(math.MaxInt32)
		_, _ = fmt.Sscan(f.Tag.Get("range"), &least, &most) // A bound that is left out stays.
		return fmt.Sprintf("a whole number from %d to %d", least, most), least <= value.Int() && value.Int() <= most
	case value.Kind() == reflect.Bool:
		return "true or false", true
	}
	return "text in quotes", true
}

// IsIdentifier reports whether name is made of letters, digits and underscores.
func IsIdentifier(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}

const brailleBlank = '\u2800'

// Visible refuses a pattern with a character that looks like a space or like
// nothing. Pasted from a page, such a pattern would silently never match.
func Visible(pattern string) error {
	for i, r := range []rune(pattern) {
		if name := unseen(r); name != "" {
			return fmt.Errorf("has %s at character %d; delete it, or type a plain space", name, i+1)
		}
	}
	if strings.HasPrefix(pattern, " ") {
		return errors.New("starts with a space, and so would never match; delete it")
	}
	return nil
}

// unseen names a character that cannot be told from a space or from nothing, and returns "" for any other.
func unseen(r rune) string {
	if unicode.IsPrint(r) && r != brailleBlank && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
		return ""
	}
	name := map[rune]string{'\u00a0': "a no-break space", '\t': "a tab", '\n': "a line break"}[r]
	return fmt.Sprintf("%s (%U)", cmp.Or(name, "an invisible character"), r)
}
