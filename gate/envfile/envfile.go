// Package envfile says which files are env files: those that hold secrets by
// convention, and that no model may see. It judges names, never contents.
package envfile

import (
	"path"
	"slices"
	"strings"
)

// Names match the base name of an env file, unless one of Samples does too.
var (
	Names   = []string{".env", "*.env", ".env.*"}
	Samples = []string{"*.example", "*.sample", "*.template"}
)

// Exempt lists what the user's config exempts: globs that match a base name or,
// if they hold a slash, a whole path from the top of the repository.
type Exempt []string

// Is reports whether the slash-separated path names an env file. Case is
// ignored, as it is by the file systems of macOS and Windows.
func Is(file string, exempt Exempt) bool {
	base := path.Base(file)
	lower := strings.ToLower(base)
	return strings.Contains(lower, ".env") && matches(Names, lower) && !matches(Samples, lower) &&
		!matches(exempt, base) && !matches(exempt, file)
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, name) // A malformed glob matches nothing, so it exempts nothing.
		return ok
	})
}
