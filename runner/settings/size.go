package settings

import (
	"fmt"
	"strconv"
	"strings"
)

// A Size is a text such as "2GB" or "512MiB" in TOML, and bytes in JSON.
type Size int64

func (s Size) String() string { return fmt.Sprint(float64(s)/1e6, "MB") }

// UnmarshalTOML leaves what is no size as a negative one for check to refuse, as Duration does.
func (s *Size) UnmarshalTOML(raw []byte) error {
	text := strings.ToUpper(strings.Trim(string(raw), `"'`))
	unit := strings.TrimLeft(text, "0123456789. ")
	number, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, unit)), 64)
	number *= map[string]float64{"KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12, "KIB": 1 << 10, "MIB": 1 << 20, "GIB": 1 << 30, "TIB": 1 << 40}[unit]
	if *s = -1; err == nil && number < 1e17 {
		*s = Size(number)
	}
	return nil
}
