package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"seconder/gate/rules"
)

// A Value is one key of the policy in force.
type Value struct {
	Key    string `json:"key"`
	Value  any    `json:"value"`  // as a file would give it
	Origin string `json:"origin"` // FILE:LINE, a flag, or "default"
}

// String returns key = value.
func (v Value) String() string {
	switch value := v.Value.(type) {
	case string:
		return fmt.Sprintf("%s = %q", v.Key, value)
	case []string:
		quoted := make([]string, len(value))
		for i, item := range value {
			quoted[i] = strconv.Quote(item)
		}
		return fmt.Sprintf("%s = [%s]", v.Key, strings.Join(quoted, ", "))
	case float64:
		return v.Key + " = " + strconv.FormatFloat(value, 'f', -1, 64)
	}
	return fmt.Sprintf("%s = %v", v.Key, v.Value)
}

// Table returns a line for each value, with its origin in front.
func Table(values []Value) string {
	width := 0
	for _, v := range values {
		width = max(width, utf8.RuneCountInString(v.Origin))
	}
	var table strings.Builder
	for _, v := range values {
		fmt.Fprintf(&table, "%-*s  %s\n", width, v.Origin, v)
	}
	return table.String()
}

// An origin is where a value was given. The zero origin is a default's.
type origin struct {
	file string
	line int
}

func (o origin) String() string {
	if o.line == 0 {
		return cmp.Or(o.file, "default")
	}
	return o.file + ":" + strconv.Itoa(o.line)
}

func (o origin) fault(key string, err error) error { return fmt.Errorf("%s: %s: %w", o, key, err) }

// A setting ties a key to the field that holds its value.
type setting struct {
	key string
	origin
	get     func() any
	set     func(value any) error
	tighten func(value any) (changed bool, err error) // nil if a repository may not set the key
}

func (s *setting) isSet() bool { return s.origin != origin{} }

var (
	errLoosens  = errors.New("a repository can only tighten the policy; set this value in your own config")
	errOnlyUser = errors.New("a repository cannot set this key; set it in your own config")
)

// bind gives field its default and returns its setting. If tighter is not nil,
// it reports whether its first value is at least as strict as its second.
func bind[T any](key string, field *T, fallback T, parse parser[T], tighter func(a, b T) bool) *setting {
	*field = fallback
	s := &setting{key: key, get: func() any { return spelled(*field) }}
	s.set = func(value any) (err error) {
		*field, err = parse(value)
		return err
	}
	if tighter == nil {
		return s
	}
	s.tighten = func(value any) (bool, error) {
		wanted, err := parse(value)
		switch {
		case err != nil:
			return false, err
		case tighter(wanted, *field):
			*field = wanted
			return true, nil
		case tighter(wanted, fallback):
			return false, nil // The user is stricter still, which is no fault of the repository's.
		}
		return false, errLoosens
	}
	return s
}

// bindTime is bind for a duration that a file gives as a count of units.
func bindTime(key string, field *time.Duration, fallback, unit time.Duration, count parser[int]) *setting {
	s := bind(key, field, fallback*unit, func(value any) (time.Duration, error) {
		n, err := count(value)
		return time.Duration(n) * unit, err
	}, nil)
	s.get = func() any { return float64(*field / unit) }
	return s
}

func higher[T cmp.Ordered](a, b T) bool { return a >= b }
func lower[T cmp.Ordered](a, b T) bool  { return a <= b }

// spelled returns a field's value in the form that its parser takes.
func spelled(value any) any {
	switch v := value.(type) {
	case rules.Effect:
		return strings.ToLower(v.String())
	case time.Duration:
		return v.String()
	case int:
		return float64(v)
	case []string:
		return append([]string{}, v...)
	}
	return value
}

type settings []*setting

func (all settings) find(key string) *setting {
	if i := slices.IndexFunc(all, func(s *setting) bool { return s.key == key }); i >= 0 {
		return all[i]
	}
	return nil
}

func (all settings) fault(key, message string) error {
	return all.find(key).fault(key, errors.New(message))
}

// apply gives an entry's value to its setting.
func (all settings) apply(e entry, repository bool) error {
	s, changed, err := all.find(e.key), true, error(nil)
	switch {
	case s == nil:
		changed, err = false, all.unknown(e)
	case !repository:
		err = s.set(e.value)
	case s.tighten == nil:
		err = errOnlyUser
	default:
		changed, err = s.tighten(e.value)
	}
	if err != nil {
		return e.fault(e.key, err)
	}
	if changed {
		s.origin = e.origin
	}
	return nil
}

// unknown says what is wrong with an entry that no setting has, or nil if it opens a known table.
func (all settings) unknown(e entry) error {
	if all.under(e.key+".") != nil {
		if e.value == opensTable {
			return nil
		}
		return errors.New("must be one table of keys")
	}
	table, name := splitKey(e.key)
	// A TOML key belongs to the last header above it, which is easily overlooked.
	for _, s := range all {
		if _, known := splitKey(s.key); known == name {
			return fmt.Errorf("unknown key; did you mean %s?", s.key)
		}
	}
	return fmt.Errorf("unknown key; the keys here are %s", strings.Join(all.under(table), ", "))
}

// under returns the names that follow a prefix such as "proxy.".
func (all settings) under(prefix string) (names []string) {
	for _, s := range all {
		rest, ok := strings.CutPrefix(s.key, prefix)
		if name, _, _ := strings.Cut(rest, "."); ok && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// splitKey cuts a key after its last dot.
func splitKey(key string) (table, name string) {
	i := strings.LastIndex(key, ".") + 1
	return key[:i], key[i:]
}

func (all settings) values() []Value {
	values := make([]Value, len(all))
	for i, s := range all {
		values[i] = Value{s.key, s.get(), s.String()}
	}
	return values
}

// numbered returns the values of the table at this index of a list.
func (all settings) numbered(index int) []Value {
	values := all.values()
	for i := range values {
		values[i].Key = strings.Replace(values[i].Key, ".", fmt.Sprintf("[%d].", index+1), 1)
	}
	return values
}
