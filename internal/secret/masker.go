package secret

import (
	"cmp"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"sync"

	"seconder/internal/environ"
)

// MaskPrefix starts every mask. A mask is one word, so it spoils no syntax.
const MaskPrefix = "REDACTED_"

const maskPattern = MaskPrefix + `[0-9a-f]{12}`

var masks = pattern{source: maskPattern}

// HasMask reports whether a text holds a mask.
func HasMask(text string) bool {
	return strings.Contains(text, MaskPrefix) && masks.get().MatchString(text)
}

// A Masker replaces each secret with a mask, and can put it back. A secret has the
// same mask in every run of one user. It is safe for concurrent use.
type Masker struct {
	key func() []byte

	mu      sync.Mutex
	known   []string
	allowed sync.Map          // of tokens
	secrets map[string]masked // by mask
}

type masked struct {
	value  string
	inFile bool // it is secret only for its place in a secret file
}

// NewMasker returns a Masker that knows the keys in the environment.
func NewMasker(env environ.Vars) *Masker {
	m := &Masker{key: sync.OnceValue(func() []byte { return privateKey(env) }), secrets: map[string]masked{}}
	for _, pair := range env {
		// A password such as "postgres" is a word of the user's code too, and no command is given it.
		name, value, _ := strings.Cut(pair, "=")
		unusual := len(value) >= 20 || len(value) >= 12 && hasDigit(value)
		if IsName(name) && (unusual || strings.HasSuffix(name, "_API_KEY")) && !filepath.IsAbs(value) {
			m.Add(value)
		}
	}
	return m
}

// IsName reports whether a variable, a setting or a header of this name holds a secret.
func IsName(name string) bool {
	name = strings.ToLower(name)
	endings := []string{"key", "token", "secret", "password", "passwd", "passphrase", "_pass", "authorization", "auth", "cookie", "access", "refresh"}
	return slices.ContainsFunc(endings, func(word string) bool { return strings.HasSuffix(name, word) }) ||
		strings.Contains(name, "_token_") || strings.Contains(name, "_key_") || strings.Contains(name, "_secret_")
}

// shortestKey tells keys from the likes of "x" and "ollama", which local servers take.
const shortestKey = 8

// Add tells of secret values that may have no known format.
func (m *Masker) Add(values ...string) {
	escaped := func(text string) string {
		encoded, _ := json.Marshal(text) // Any string can be encoded.
		return string(encoded[1 : len(encoded)-1])
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, value := range values {
		for _, key := range keysIn(value) {
			// An error quotes the provider's JSON inside OpenCode's own, so a key may be escaped twice.
			for _, form := range []string{key, escaped(key), escaped(escaped(key))} {
				if len(key) >= shortestKey && !slices.Contains(m.known, form) {
					m.known = append(m.known, form)
				}
			}
		}
	}
}

// keysIn returns the parts of a value that are secret by themselves: all of a pass phrase, and the KEY of "Bearer KEY".
func keysIn(value string) (keys []string) {
	value = strings.TrimSpace(value)
	if !strings.Contains(value, "\n") && !startsWith(value, []string{"Bearer ", "Basic "}) {
		keys = append(keys, value)
	}
	if words := strings.Fields(value); len(words) == 2 || len(words) > 2 && hasDigit(words[len(words)-1]) {
		keys = append(keys, words[len(words)-1])
	}
	return keys
}

func hasDigit(text string) bool { return strings.ContainsAny(text, "0123456789") }

// Allow has the tokens in a text left as they are from now on.
func (m *Masker) Allow(text string) {
	for _, s := range findTokens(text) {
		m.allowed.Store(strings.Clone(text[s.start:s.end]), true)
	}
}

// Text masks the tokens and known keys in a text. JSON stays JSON.
func (m *Masker) Text(text string) string {
	text, _ = m.File(None, text)
	return text
}

// File masks a file's tokens and known keys, and the values that are secret in
// one of its kind. Every line stays where it is. It returns the tokens too.
func (m *Masker) File(kind Kind, text string) (_ string, tokens []Token) {
	found := m.find(kind, text)
	if len(found) == 0 {
		return text, nil
	}
	var out strings.Builder
	done, line := 0, 1
	for _, s := range found {
		out.WriteString(text[done:s.start])
		line += strings.Count(text[done:s.start], "\n")
		mask, value := m.mask(text[s.start:s.end], kind != None && s.name == "")
		out.WriteString(mask)
		done = s.end
		if s.name != "" {
			tokens = append(tokens, Token{s.name, value, mask, line})
		}
	}
	return out.String() + text[done:], tokens
}

// find returns the secrets in order, those that overlap as one. None holds a line break.
func (m *Masker) find(kind Kind, text string) (joined []span) {
	tokens := slices.DeleteFunc(findTokens(text), func(s span) bool {
		_, allowed := m.allowed.Load(text[s.start:s.end])
		return allowed
	})
	found := slices.Concat(tokens, m.findKnown(text), findValues(kind, text))
	slices.SortStableFunc(found, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range found {
		if last := len(joined) - 1; last >= 0 && s.start < joined[last].end {
			joined[last].end, joined[last].name = max(joined[last].end, s.end), cmp.Or(joined[last].name, s.name)
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}

func (m *Masker) knownKeys() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.known
}

// findKnown finds the known keys. A short one may be a word, and is left alone inside a name or a path.
func (m *Masker) findKnown(text string) (found []span) {
	const word = 20
	for _, key := range m.knownKeys() {
		for end := 0; ; {
			at := strings.Index(text[end:], key)
			if at < 0 {
				break
			}
			start := end + at
			end = start + len(key)
			next := strings.TrimLeft(text[end:min(len(text), end+2)], "./_-")
			inName := !startsWord(text, start) || start > 0 && strings.Contains("/_", text[start-1:start]) || next != "" && isAlphanumeric(next[0])
			if len(key) >= word || !inName {
				found = append(found, span{start: start, end: end})
			}
		}
	}
	return found
}

// mask also returns a copy of the secret, which does not keep the text around it in memory.
func (m *Masker) mask(secret string, inFile bool) (mask, value string) {
	mask, value = fmt.Sprintf("%s%.6x", MaskPrefix, m.Digest(secret)), strings.Clone(secret)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.secrets[mask] = masked{value, inFile}
	return mask, value
}

// Used reports whether anything has been masked, so that there may be something to restore.
func (m *Masker) Used() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.secrets) > 0
}

// Restore puts back what this Masker has masked in a file. It reports false if
// masking the result would leave a secret file's value in sight, as when its mask
// has been copied to an ordinary file. A token that has lost the words that told
// its format is masked as a known key from now on.
func (m *Masker) Restore(kind Kind, text string) (restored string, ok bool) {
	if !HasMask(text) {
		return text, true
	}
	for _, key := range m.knownKeys() {
		m.mask(key, false) // The text may be from an earlier run.
	}
	var out strings.Builder
	put, done := map[int]masked{}, 0 // by its start in the result
	m.mu.Lock()
	for _, at := range masks.get().FindAllStringIndex(text, -1) {
		if s, known := m.secrets[text[at[0]:at[1]]]; known {
			out.WriteString(text[done:at[0]])
			put[out.Len()], done = s, at[1]
			out.WriteString(s.value)
		}
	}
	m.mu.Unlock()
	restored, ok = out.String()+text[done:], true
	found := m.find(kind, restored)
	for start, s := range put {
		i := sort.Search(len(found), func(i int) bool { return found[i].end >= start+len(s.value) })
		if i < len(found) && found[i].start <= start {
			continue
		}
		if s.inFile {
			ok = false
		} else {
			m.Add(s.value)
		}
	}
	return restored, ok
}

// Error masks an error's text, and keeps its causes.
func (m *Masker) Error(err error) error {
	if err == nil {
		return nil
	}
	return maskedError{m.Text(err.Error()), err}
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

// Digest changes with the text, but by way of a key that no run can read, so it confirms no guess.
func (m *Masker) Digest(text string) []byte {
	mac := hmac.New(sha256.New, m.key())
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

// privateKey returns random bytes that stay the same from run to run. If they cannot be kept, no run can start.
func privateKey(env environ.Vars) []byte {
	file, key := filepath.Join(env.CacheHome(), "seconder", "placeholder.key"), []byte(rand.Text())
	if kept, err := os.ReadFile(file); err == nil {
		return kept
	}
	draft := file + "." + rand.Text()
	defer os.Remove(draft)
	if os.MkdirAll(filepath.Dir(file), 0o700) == nil && os.WriteFile(draft, key, 0o600) == nil {
		_ = os.Link(draft, file) // Of several runs that make a key at once, the first to link it wins.
	}
	if kept, err := os.ReadFile(file); err == nil {
		return kept
	}
	return key
}
