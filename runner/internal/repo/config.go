package repo

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// configFile returns a git config with the user's settings for line ends, modes and file names, and then more.
func (r *Repo) configFile(format objectFormat, more string) []byte {
	config := "[core]\nrepositoryFormatVersion = 0\n"
	if format != "sha1" {
		config = "[extensions]\nobjectFormat = " + string(format) + "\n[core]\nrepositoryFormatVersion = 1\n"
	}
	for _, key := range []string{"autocrlf", "eol", "filemode", "symlinks", "ignorecase", "precomposeunicode"} {
		if value, set := r.config["core."+key]; set {
			config += fmt.Sprintf("%s = %q\n", key, value)
		}
	}
	return []byte(config + more)
}

func (r *Repo) excludes() []byte {
	return append(r.rules("core.excludesfile", "ignore"), readRules(filepath.Join(r.commonDir, "info", "exclude"))...)
}

func (r *Repo) globalAttributes() []byte { return r.rules("core.attributesfile", "attributes") }

func (r *Repo) ownAttributes() []byte {
	return readRules(filepath.Join(r.commonDir, "info", "attributes"))
}

// disabled reports whether the user's config sets a boolean to false.
func (r *Repo) disabled(key string) bool {
	value, set := r.config[key]
	return set && slices.Contains([]string{"false", "no", "off", "0", ""}, strings.ToLower(value))
}

// rules returns one of the user's two files of ignore or attribute rules, as
// they apply to every repository.
func (r *Repo) rules(key, name string) []byte {
	file := cmp.Or(r.config[key], filepath.Join(r.env.ConfigHome(), "git", name))
	if rest, ok := strings.CutPrefix(file, "~/"); ok {
		file = filepath.Join(r.env.Home(), rest)
	} else if !filepath.IsAbs(file) {
		file = filepath.Join(r.Top, file)
	}
	return readRules(file)
}

// readRules reads a file so that another can be appended. Like git, it takes
// one that cannot be read as empty.
func readRules(file string) []byte {
	data, _ := os.ReadFile(file)
	return append(bytes.TrimPrefix(data, []byte("\ufeff")), '\n')
}
