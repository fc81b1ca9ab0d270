package opencode

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"seconder/internal/environ"
)

// secrets are the keys that no artifact may hold.
type secrets []string

// shortestSecret tells keys from the likes of "x" and "ollama", which local
// servers take, and whose removal would garble every text.
const shortestSecret = 8

// Redact returns text without the keys of the user's environment and of the model's provider.
func (m Model) Redact(text string) string { return m.secrets.redact(text) }

func findSecrets(env environ.Vars, definitions []string) secrets {
	var s secrets
	for _, pair := range env {
		if name, value, _ := strings.Cut(pair, "="); namesSecret(name) && !filepath.IsAbs(value) {
			s.add(value)
		}
	}
	for _, definition := range definitions {
		s.collect("", gjson.Parse(definition))
		for _, name := range gjson.Get(definition, "env").Array() {
			s.add(env.Get(name.Str))
		}
	}
	return s
}

// withLogins adds the keys in OpenCode's database, which costs a start of it.
func (p *Program) withLogins(ctx context.Context, s secrets) (secrets, error) {
	out, err := p.ask(ctx, p.noCatalog(), "auth", "export", "--standalone")
	s = slices.Clone(s)
	s.collect("", gjson.ParseBytes(out))
	return s, err
}

// namesSecret judges the name of a variable, a setting or a header.
func namesSecret(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc([]string{"key", "token", "secret", "password", "authorization", "auth", "cookie", "access", "refresh"},
		func(word string) bool { return strings.HasSuffix(name, word) }) ||
		strings.Contains(name, "_token_") || strings.Contains(name, "_key_") || strings.Contains(name, "_secret_")
}

// collect adds the secrets in a JSON value of that name.
func (s *secrets) collect(name string, value gjson.Result) {
	switch {
	case value.Type == gjson.JSON:
		for key, inner := range value.ForEach {
			s.collect(key.Str, inner)
		}
	case namesSecret(name):
		s.add(value.Str)
	default:
		if address, err := url.Parse(value.Str); err == nil && address.Host != "" {
			password, _ := address.User.Password()
			s.add(password)
			for parameter, values := range address.Query() {
				if namesSecret(parameter) {
					s.add(values[0])
				}
			}
		}
	}
}

// add keeps the longest first, so that no secret spoils the match of one that holds it.
func (s *secrets) add(value string) {
	value = strings.TrimSpace(value)
	value = value[strings.LastIndex(value, " ")+1:] // as in "Bearer KEY"
	// An error quotes the provider's JSON inside OpenCode's own, so a key may be escaped twice.
	for _, form := range []string{value, escape(value), escape(escape(value))} {
		if len(value) >= shortestSecret && !slices.Contains(*s, form) {
			*s = append(*s, form)
		}
	}
	slices.SortFunc(*s, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

func (s secrets) redact(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

// maskTokens stands in for redact where the keys cannot be known: it hides whatever might be one.
func maskTokens(text string) string {
	return regexp.MustCompile(`(\\u....|\\.)|[\w+/=-]{16,}`).ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '\\' {
			return match // Half of an escape would break the JSON around it.
		}
		return "[redacted]"
	})
}

// hide redacts an error's text, and keeps its causes.
func (s secrets) hide(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{s.redact(err.Error()), err}
}

type redactedError struct {
	text  string
	cause error
}

func (e redactedError) Error() string { return e.text }
func (e redactedError) Unwrap() error { return e.cause }
