package config

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const brailleBlank = '\u2800'

// Visible refuses a pattern with a character that looks like a space or like
// nothing. Pasted from a page, such a pattern would silently never match.
func Visible(pattern string) error {
	for i, r := range []rune(pattern) {
		if name := unseen(r); name != "" {
			return fmt.Errorf("has %s at character %d; delete it, or type a plain space", name, i+1)
		}
	}
	if strings.HasPrefix(pattern, " ") {
		return errors.New("starts with a space, and so would never match; delete it")
	}
	return nil
}

// unseen names a character that cannot be told from a space or from nothing, and returns "" for any other.
func unseen(r rune) string {
	if unicode.IsPrint(r) && r != brailleBlank && !unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
		return ""
	}
	name := map[rune]string{'\u00a0': "a no-break space", '\t': "a tab", '\n': "a line break"}[r]
	return fmt.Sprintf("%s (%U)", cmp.Or(name, "an invisible character"), r)
}
