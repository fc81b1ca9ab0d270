package repo

import (
	"path"
	"slices"
	"strings"
)

// languages has the extensions of source files, under the name of git's diff driver for them.
var languages = [][2]string{
	{"bash", "sh bash zsh"},
	{"cpp", "c h cc cpp cxx hh hpp hxx cu"},
	{"csharp", "cs"},
	{"css", "css scss"},
	{"elixir", "ex exs"},
	{"fortran", "f90 f95"},
	{"golang", "go"},
	{"java", "java"},
	{"javascript", "js jsx mjs cjs ts tsx mts cts"},
	{"kotlin", "kt kts"},
	{"objc", "m mm"},
	{"perl", "pl pm"},
	{"php", "php"},
	{"python", "py pyi"},
	{"ruby", "rb rake"},
	{"rust", "rs"},
	{"default", "bat cmd dart groovy hs jl lua ml ps1 r scala sql swift tf vbs zig"},
}

// hasExtension reports whether a file has one of these extensions, in any case.
func hasExtension(file, extensions string) bool {
	ext := strings.ToLower(strings.TrimPrefix(path.Ext(file), "."))
	return ext != "" && strings.Contains(" "+extensions+" ", " "+ext+" ")
}

func isSource(file string) bool {
	return slices.ContainsFunc(languages, func(language [2]string) bool { return hasExtension(file, language[1]) })
}
