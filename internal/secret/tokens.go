package secret

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// format is how an issuer writes its tokens: one of the prefixes, and then what
// the pattern matches. If the pattern has a group, only that is the secret.
type format struct{ name, prefixes, pattern string }

const (
	awsSecret = `([A-Za-z0-9/+]{40})(?:[^\w/+=]|$)`
	keyHeader = "-----BEGIN"
	keyName   = "private key"
)

var formats = [...]format{
	{"AWS access key", "AKIA ASIA", `[A-Z0-9]{16}\b`},
	{"AWS secret key", "AKIA ASIA", `[A-Z0-9]{16}\b(?s:.{0,80}?)[^\w/+]` + awsSecret},
	{"AWS secret key", "aws_secret AWS_SECRET awsSecret secret_access_key secretAccessKey SecretAccessKey", `\w*[\\"'\] :=>,]+` + awsSecret},
	{"Azure storage key", "AccountKey= SharedAccessKey=", `([A-Za-z0-9/+]{43,}=*)`},
	{"Google API key", "AIza", `[\w-]{35,}`},
	{"Google OAuth secret", "GOCSPX- ya29.", `[\w-]{28,}`},
	{"DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", `[a-f0-9]{64}`},
	{"GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_", `[A-Za-z0-9]{36,}`},
	{"GitHub token", "github_pat_", `[A-Za-z0-9]{22}\w{30,}`},
	{"GitLab token", "glpat- glrt- gldt- glptt-", `[\w-]{20,}(?:\.\w{2}\.\w{9})?`},
	{"Atlassian token", "ATATT3", `[\w=-]{100,}`},
	{"npm token", "npm_", `[A-Za-z0-9]{36,}`},
	{"PyPI token", "pypi-AgE", `[\w-]{50,}`},
	{"RubyGems key", "rubygems_", `[a-f0-9]{48}`},
	{"Docker token", "dckr_pat_", `[\w-]{27,}`},
	{"Anthropic key", "sk-ant-", `[\w-]{32,}`},
	{"OpenAI key", "sk-proj- sk-svcacct- sk-admin-", `[\w-]{32,}`},
	{"OpenRouter key", "sk-or-v1-", `[A-Za-z0-9]{32,}`},
	{"model provider's key", "sk- gsk_ xai- pplx- hf_ r8_", `[A-Za-z0-9]{32,}`},
	{"Slack token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xapp-", `\d+-[A-Za-z0-9-]{16,}`},
	{"Slack webhook", "hooks.slack.com/services/", `T\w+/B\w+/([A-Za-z0-9]{23,})`},
	{"Stripe key", "sk_live_ rk_live_ sk_test_ rk_test_ whsec_", `[A-Za-z0-9]{24,}`},
	{"SendGrid key", "SG.", `[\w-]{22}\.[\w-]{43}`},
	{"Twilio key", "SK", `[a-f0-9]{32}\b`},
	{"Shopify token", "shpat_ shpca_ shppa_ shpss_", `[a-fA-F0-9]{32}`},
	{"Databricks token", "dapi", `[a-f0-9]{32}\b`},
	{"Vault token", "hvs. hvb.", `[A-Za-z0-9][\w-]{89,}`},
	{"age key", "AGE-SECRET-KEY-1", `[A-Z0-9]{58}`},
	{keyName, keyHeader, `[A-Z0-9 ]* PRIVATE KEY(?: BLOCK)?-----`}, // The secret is the lines after it.
}

// examples are parts of the tokens that issuers print in their manuals, and what people type in place of one.
var examples = []string{
	"EXAMPLE", "example", "4eC39HqLyjWDarjtT1zdp7dc", "BQokikJOvBiI2HlWgH4olfQ2", "16C7e42F292c6912E7710c838347Ae178B4a",
	"Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1", "xxxxxxxxxxxx", "XXXXXXXXXXXX", "0000000000000000",
}

// Token is a secret of a known format. A private key is one for each of its lines.
type Token struct {
	Name  string // such as "GitHub token"
	Value string
	Mask  string
	Line  int
}

// IsExample reports whether the token is a published example, which opens nothing.
func (t Token) IsExample() bool {
	return slices.ContainsFunc(examples, func(part string) bool { return strings.Contains(t.Value, part) })
}

// Continues reports whether the token is one more line of the same private key.
func (t Token) Continues(previous Token) bool {
	return t.Name == keyName && previous.Name == keyName && t.Line-previous.Line <= 1
}

// span is the place of a secret in a text, with the name of its format if it has one.
type span struct {
	start, end int
	name       string
}

// pattern is a regular expression that is compiled when it is first used.
type pattern struct {
	source   string
	once     sync.Once
	compiled *regexp.Regexp
}

func (p *pattern) get() *regexp.Regexp {
	p.once.Do(func() { p.compiled = regexp.MustCompile(p.source) })
	return p.compiled
}

// prefixes finds the formats that can start at a place by its first two bytes,
// since trying every pattern on every text would take a second for a few MB.
var prefixes struct {
	once  sync.Once
	group [1 << 16]byte // an index into rows; the first is empty
	rows  [][]prefixRow
}

type prefixRow struct {
	name, prefix string
	rest         *pattern
}

func pair(text string) uint16 { return uint16(text[0])<<8 | uint16(text[1]) }

func indexPrefixes() {
	prefixes.rows = make([][]prefixRow, 1)
	for _, f := range formats {
		rest := &pattern{source: "^(?:" + f.pattern + ")"}
		for prefix := range strings.FieldsSeq(f.prefixes) {
			group := &prefixes.group[pair(prefix)]
			if *group == 0 {
				*group, prefixes.rows = byte(len(prefixes.rows)), append(prefixes.rows, nil)
			}
			prefixes.rows[*group] = append(prefixes.rows[*group], prefixRow{f.name, prefix, rest})
		}
	}
}

// maxToken bounds a token, and maxKey the text of a private key.
const maxToken, maxKey = 2 << 10, 16 << 10

func findTokens(text string) (found []span) {
	prefixes.once.Do(indexPrefixes)
	for i := 0; i+1 < len(text); i++ {
		group := prefixes.group[pair(text[i:])]
		if group == 0 {
			continue
		}
		start := i
		for _, row := range prefixes.rows[group] {
			if !strings.HasPrefix(text[start:], row.prefix) || row.prefix != keyHeader && !startsWord(text, start) {
				continue
			}
			from := start + len(row.prefix)
			switch at := row.rest.get().FindStringSubmatchIndex(text[from:min(len(text), from+maxToken)]); {
			case at == nil:
			case row.prefix == keyHeader:
				found = append(found, keyLines(text, from+at[1])...)
			case len(at) == 2:
				found, i = append(found, span{start, from + at[1], row.name}), from+at[1]-1
			case mixedCase(text[from+at[2] : from+at[3]]): // A commit's id is as long as AWS's secret key.
				found = append(found, span{from + at[2], from + at[3], row.name})
			}
		}
	}
	return found
}

func mixedCase(word string) bool {
	return word != strings.ToLower(word) && word != strings.ToUpper(word)
}

// escape ends in a letter or digit that is no part of the next word: \n in JSON, %3D in a URL, a terminal's colour.
var escape = pattern{source: `(\\[a-z]|\\u[0-9a-f]{4}|%[0-9A-F]{2}|\[[0-9;]*[mK])$`}

func startsWord(text string, at int) bool {
	return at == 0 || !isAlphanumeric(text[at-1]) || escape.get().MatchString(text[max(0, at-16):at])
}

func isAlphanumeric(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' || b >= '0' && b <= '9' }

// keyPart is an escape, the end of a key, or a run of base64.
var keyPart = pattern{source: `\\+[a-z]|-----END|[A-Za-z0-9/+]+=*`}

// keyLines finds the lines of base64 after a key's header, whatever quotes, escapes
// or line numbers stand between them. Code that only names a header has none.
func keyLines(text string, from int) (lines []span) {
	const shortestLine, widestGap = 32, 160
	var short span // the longest run since the last whole line: the last line may be of any length
	for end, limit := from, min(len(text), from+maxKey); ; {
		at := keyPart.get().FindStringIndex(text[from:limit])
		if at == nil || from+at[0]-end > widestGap {
			return lines
		}
		part := span{from + at[0], from + at[1], keyName}
		from = part.end
		switch word := text[part.start:part.end]; {
		case word[0] == '-' && len(lines) > 0 && short.end-short.start >= 4:
			return append(lines, short)
		case word[0] == '-':
			return lines
		case word[0] == '\\':
		case len(word) >= shortestLine && (len(lines) > 0 || strings.ContainsAny(word, "0123456789/+") || len(word) >= 2*shortestLine):
			lines, end, short = append(lines, part), part.end, span{}
		case len(word) > short.end-short.start:
			short = part
		}
	}
}
