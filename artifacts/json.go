package artifacts

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
)

// JSON is the Record as it is stored and printed. Its lists are never null.
//
// It is safe to print as it is: beyond what JSON demands, it escapes what a
// terminal or a CI runner would act on. That changes no decoded value.
func (r *Record) JSON() []byte {
	whole := *r
	whole.Limitations = append([]string{}, r.Limitations...)
	whole.Findings = append([]Finding{}, r.Findings...)
	data, _ := json.MarshalIndent(whole, "", "  ") // A Record holds nothing that can fail to encode.

	var out []byte
	for _, c := range strings.NewReplacer("##[", `##\u005b`, "##vso[", `##vso\u005b`).Replace(string(data)) {
		if c == '\n' || unicode.IsPrint(c) {
			out = append(out, string(c)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return append(out, '\n')
}
