package secret

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	secretName = `(?i:key|token|secret|pass|pw|auth|credential|cookie|salt|dsn|webhook|signature)[\w.-]*`
	quoted     = `"((?:[^"\\\n]|\\.)*)"|'([^'\n]*)'`
)

// In each of these, the groups are the secrets.
var (
	// The lines of a key, but for its header and footer.
	keyValues = pattern{source: `(?m)^\s*(?:-----.*|(.*\S))`}
	// All but names and punctuation.
	dataValues = pattern{source: `(?m)^[ \t-]*(?:export )?[\w.-]+[ \t]*[:=]|"(?:[^"\\\n]|\\.)*"\s*:|` + quoted + `|([^\s"{}\[\],:-][^\s,]*)`}
	// The value of a setting with a secret's name, and a password in .netrc.
	configValues = pattern{source: secretName + `(?:["']?[ \t]*=|["'][ \t]*:|:[ \t])[ \t]*(?:` + quoted + `|([^\s{\["'](?:.*\S)?))|` +
		`\bpassword[ \t]+(?:` + quoted + `|([^\s=:]\S*))`}
	// A URL's password, or a token that stands for its user.
	urlValues = pattern{source: `://(?:[^\s/:@]*:([^\s@]+)|([\w.-]{8,}))@`}
	longWords = pattern{source: `([\w/+-]{20,})`}

	namesSecret = pattern{source: secretName}
	// What tells nothing: a switch, a variable's name, or a mask.
	plainValue = pattern{source: `^(?:true|false|null|\$\{\w+\??\}|\$[A-Z_]+|-?` + maskPattern + `)$`}
)

// Holds reports whether the text of a secret file has any secret in it. A bundle of certificates has none.
func Holds(kind Kind, text string) bool {
	return kind == Env || len(findValues(kind, text))+len(findTokens(text)) > 0
}

func isPublic(text string) bool {
	return strings.Contains(text, keyHeader) && !strings.Contains(text, "PRIVATE KEY") && !strings.Contains(text, "OpenVPN")
}

// findValues finds the secret values of a secret file.
func findValues(kind Kind, text string) (found []span) {
	switch {
	case kind == None, kind == Key && isPublic(text):
		return nil
	case kind == Key:
		return groups(&keyValues, text, 0)
	case kind == Script:
		found = scriptValues(text)
	case kind == Config:
		found = groups(&configValues, text, 0)
	default:
		found = groups(&dataValues, text, 0)
	}
	// In a secret file, a long run of letters and digits is reason enough.
	random := func(run string) bool { return len(run) >= 10 && hasDigit(run) }
	for _, word := range groups(&longWords, text, 0) {
		if slices.ContainsFunc(strings.FieldsFunc(text[word.start:word.end], func(r rune) bool { return !isAlphanumeric(byte(r)) }), random) {
			found = append(found, word)
		}
	}
	return append(found, groups(&urlValues, text, 0)...)
}

// groups returns what the groups of a pattern match in a text that starts at offset.
func groups(p *pattern, text string, offset int) (found []span) {
	for _, at := range p.get().FindAllStringSubmatchIndex(text, -1) {
		for at = at[2:]; len(at) > 0; at = at[2:] {
			if at[0] < at[1] && !plainValue.get().MatchString(text[at[0]:at[1]]) {
				found = append(found, span{start: offset + at[0], end: offset + at[1]})
			}
		}
	}
	return found
}

// scriptValues parses a shell script, so that no quoting makes a command pass for a value and go unreviewed.
func scriptValues(text string) (found []span) {
	script, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
	if err != nil {
		return groups(&configValues, text, 0)
	}
	search := func(p *pattern, start, end uint) { found = append(found, groups(p, text[start:end], int(start))...) }
	value := func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Lit:
			if at := node.Pos().Offset(); !strings.HasSuffix(text[:at], "$") && !strings.HasSuffix(text[:at], "${") {
				search(&keyValues, at, node.End().Offset())
			}
		case *syntax.SglQuoted:
			search(&keyValues, node.Left.Offset()+1, node.Right.Offset())
		case *syntax.CmdSubst, *syntax.ProcSubst:
			return false
		}
		return true
	}
	for node := range syntax.Preorder(script) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Value != nil && namesSecret.get().MatchString(node.Name.Value) {
				syntax.Walk(node.Value, value)
			}
		case *syntax.ParamExp: // as in ${TOKEN:=value}
			if node.Param != nil && node.Exp != nil && node.Exp.Word != nil && namesSecret.get().MatchString(node.Param.Value) {
				syntax.Walk(node.Exp.Word, value)
			}
		case *syntax.Comment:
			search(&configValues, node.Pos().Offset(), min(node.End().Offset(), uint(len(text))))
		case *syntax.Lit: // as in --password=value
			if !strings.ContainsAny(node.Value, " \t\n") {
				search(&configValues, node.Pos().Offset(), node.End().Offset())
			}
		}
	}
	return found
}
