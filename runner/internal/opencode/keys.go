package opencode

import (
	"context"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"seconder/internal/secret"
)

// LearnAllKeys tells the Masker of the keys of all the user's providers, as far as they can be read.
func (p *Program) LearnAllKeys(ctx context.Context) {
	config, _ := readConfig(p.env)
	all, _ := config.provider(anyProvider, "")
	p.learnKeys(all.definitions)
	p.learnLogins(ctx)
}

// learnKeys tells the Masker of the keys in providers' definitions, and in the variables that those name.
func (p *Program) learnKeys(definitions []string) {
	for _, definition := range definitions {
		p.Masker.Add(keysIn("", gjson.Parse(definition))...)
		for _, name := range gjson.Get(definition, "env").Array() {
			plain := slices.ContainsFunc([]string{"REGION", "LOCATION", "PROJECT", "PROFILE", "NAME", "HOST", "URL", "ENDPOINT"},
				func(word string) bool { return strings.HasSuffix(name.Str, word) })
			if value := p.env.Get(name.Str); !plain && !filepath.IsAbs(value) {
				p.Masker.Add(value)
			}
		}
	}
}

// learnLogins tells the Masker of the keys in OpenCode's database. It returns
// a text that changes when the user logs in or out, and holds no key.
func (p *Program) learnLogins(ctx context.Context) string {
	logins := gjson.Parse("[" + p.query(ctx, "select json_array(id, active), value from credential order by id") + "]")
	p.Masker.Add(keysIn("", logins)...)
	return logins.Get("#.[0,1]").Raw
}

// keysIn returns the keys in a JSON value of that name.
func keysIn(name string, value gjson.Result) (keys []string) {
	switch {
	case value.Type == gjson.JSON:
		for key, inner := range value.ForEach {
			keys = append(keys, keysIn(key.Str, inner)...)
		}
	case secret.IsName(name):
		keys = append(keys, value.Str)
	default:
		if address, err := url.Parse(value.Str); err == nil && address.Host != "" {
			password, _ := address.User.Password()
			keys = append(keys, password)
			for parameter, values := range address.Query() {
				if secret.IsName(parameter) {
					keys = append(keys, values[0])
				}
			}
		}
	}
	return keys
}

// maskQuote masks text that may quote the provider, and so echo any key that it was sent. That is
// worth a start of OpenCode, which knows the logins even if they were renewed or its database has changed.
func (r *run) maskQuote(ctx context.Context, text string) string {
	p := r.program
	if text != "" && !r.hasLogins {
		logins, err := p.ask(ctx, p.noCatalog(), "auth", "export", "--standalone")
		if err != nil {
			return hideLongWords(p.Masker.Text(text))
		}
		p.Masker.Add(keysIn("", gjson.ParseBytes(logins))...)
		r.hasLogins = true
	}
	return p.Masker.Text(text)
}

// hideLongWords stands in for the Masker where the keys cannot be known: it hides whatever might be one.
func hideLongWords(text string) string {
	return regexp.MustCompile(`(\\u....|\\.)|[\w+/=-]{16,}`).ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '\\' {
			return match // Half of an escape would break the JSON around it.
		}
		return "[redacted]"
	})
}
