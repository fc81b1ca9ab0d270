package policy

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"time"

	"seconder/gate/rules"
)

// A parser checks the value of an entry, and says what it must be.
type parser[T any] func(value any) (T, error)

// checked returns a parser of the values of type T that pass ok.
func checked[T any](want string, ok func(T) bool) parser[T] {
	return func(value any) (T, error) {
		v, isT := value.(T)
		if !isT || ok != nil && !ok(v) {
			return v, mustBe(want, value)
		}
		return v, nil
	}
}

func mustBe(want string, value any) error {
	switch value.(type) {
	case string:
		return fmt.Errorf("must be %s, not %.80q", want, value)
	case float64, bool:
		return fmt.Errorf("must be %s, not %v", want, value)
	}
	return errors.New("must be " + want)
}

func boolean(value any) (bool, error) { return checked[bool]("true or false", nil)(value) }

func text(value any) (string, error) { return checked[string]("text in quotes", nil)(value) }

func phrase(value any) (string, error) {
	return checked("text that is not empty", func(s string) bool { return strings.TrimSpace(s) != "" })(value)
}

func probability(value any) (float64, error) {
	return checked("a number from 0 to 1", func(p float64) bool { return p >= 0 && p <= 1 })(value)
}

func dollars(value any) (float64, error) {
	return checked("a number of dollars above 0", func(n float64) bool { return n > 0 && !math.IsInf(n, 0) })(value)
}

func whole(least, most float64) parser[int] {
	return func(value any) (int, error) {
		n, ok := value.(float64)
		if !ok || n != math.Trunc(n) || n < least || n > most {
			return 0, mustBe(fmt.Sprintf("a whole number from %.0f to %.0f", least, most), value)
		}
		return int(n), nil
	}
}

func duration(value any) (time.Duration, error) {
	s, _ := value.(string)
	d, err := time.ParseDuration(s)
	if err != nil || d <= 0 {
		return 0, mustBe(`a time such as "90s" or "15m"`, value)
	}
	return d, nil
}

func oneOf(words ...string) parser[string] {
	return func(value any) (string, error) {
		word, _ := value.(string)
		if last := len(words) - 1; !slices.Contains(words, word) {
			return "", mustBe(strings.Join(words[:last], ", ")+" or "+words[last], value)
		}
		return word, nil
	}
}

func effect(words ...string) parser[rules.Effect] {
	return func(value any) (rules.Effect, error) {
		word, err := oneOf(words...)(value)
		switch word {
		case "allow":
			return rules.Allow, nil
		case "ask":
			return rules.Ask, nil
		}
		return rules.Deny, err
	}
}

func listOf(item parser[string]) parser[[]string] {
	return func(value any) ([]string, error) {
		list, err := checked[[]string](`a list of texts, as in ["a", "b"]`, nil)(value)
		for i := 0; i < len(list) && err == nil; i++ {
			list[i], err = item(list[i])
		}
		return list, err
	}
}

func orEmpty(parse parser[string]) parser[string] {
	return func(value any) (string, error) {
		if value == "" {
			return "", nil
		}
		return parse(value)
	}
}

func webAddress(value any) (string, error) {
	return checked("an http:// or https:// address", func(s string) bool {
		u, err := url.Parse(s)
		return err == nil && u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
	})(value)
}

func proxyAddress(value any) (string, error) {
	return checked("a proxy such as http://127.0.0.1:8080", func(s string) bool { return ProxyURL(s) != nil })(value)
}

// ProxyURL reads a proxy's address as clients do, for whom http:// is optional.
// It returns nil if address is not one.
func ProxyURL(address string) *url.URL {
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" {
		return nil
	}
	return u
}

// identifier reports whether name holds only letters, digits and underscores.
func identifier(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") == ""
}
