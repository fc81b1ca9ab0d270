package related

import "bytes"

// A key is the hash of a piece of text, with its kind in the lowest bits.
type key uint64

const (
	identifier key = iota
	word           // a part of an identifier, or all its parts joined, in any case
	pair           // two identifiers in a row
	kinds      = 4
)

const fnvPrime = 1099511628211

// wordKey leaves out case, a plural's s and all but letters.
func wordKey(text []byte) (k key) {
	for _, c := range bytes.TrimSuffix(text, []byte("s")) {
		if isLetter(c) {
			k = (k ^ key(c|0x20)) * fnvPrime
		}
	}
	return k*kinds + word
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 || c >= 0x80 }

// scan calls found with the identifiers and pairs of a text, and the text that each stands for.
func scan(text []byte, found func(k key, spelled []byte)) {
	var before key // the last identifier on this line
	for start, beforeStart := 0, 0; start < len(text); start++ {
		end, hash := start, key(0)
		for ; end < len(text) && (isLetter(text[end]) || text[end]-'0' < 10 || text[end] == '_'); end++ {
			hash = (hash ^ key(text[end])) * fnvPrime
		}
		if end > start {
			found(hash*kinds+identifier, text[start:end])
			if before != 0 {
				found((before*fnvPrime+hash)*kinds+pair, text[beforeStart:end])
			}
			before, beforeStart, start = hash, start, end-1
		} else if text[start] == '\n' {
			before = 0
		}
	}
}

// scanWords calls found with the words of an identifier.
func scanWords(spelled []byte, found func(k key, spelled []byte)) {
	found(wordKey(spelled), spelled)
	for part, rest := cutWord(spelled); len(part) > 0 && len(part) < len(spelled); part, rest = cutWord(rest) {
		found(wordKey(part), part)
	}
}

// cutWord returns the first word of a name such as parseHTTPHeader or parse_header.
func cutWord(text []byte) (first, rest []byte) {
	for len(text) > 0 && !isLetter(text[0]) {
		text = text[1:]
	}
	end := min(1, len(text))
	for ; end < len(text) && isLetter(text[end]); end++ {
		if text[end] <= 'Z' && (text[end-1] >= 'a' || end+1 < len(text) && text[end+1] >= 'a') {
			break
		}
	}
	return text[:end], text[end:]
}
