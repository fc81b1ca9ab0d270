package artifacts

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON is the Record as it is stored and printed. Its lists are never null.
func (r *Record) JSON() []byte {
	whole := *r
	whole.Limitations = append([]string{}, r.Limitations...)
	whole.Findings = append([]Finding{}, r.Findings...)
	return Printable(whole)
}

// Printable encodes one of seconder's own values, none of which can fail to. Beyond what JSON
// demands, it escapes what a terminal or a CI runner would act on. That changes no decoded value.
func Printable[T any](value T) []byte {
	data, _ := json.MarshalIndent(value, "", "  ")
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "##[", `##\u005b`), "##vso[", `##vso\u005b`)
	out := make([]byte, 0, len(text)+1)
	for _, c := range text {
		if c <= '~' || unicode.IsPrint(c) { // JSON has escaped ASCII's other control characters.
			out = utf8.AppendRune(out, c)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return append(out, '\n')
}
