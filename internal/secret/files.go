// Package secret says what a secret is, and masks it.
//
// KindOf knows secret files by their names. A Masker finds secrets in text: tokens
// by their issuers' formats, the values that it was told of, and the values in a
// secret file. It does not find a password of no known format in an ordinary file,
// nor a secret that has been encoded or cut up.
package secret

import (
	"path"
	"slices"
	"strings"
)

// Kind says how much of a file is secret.
type Kind byte

// The kinds of a file.
const (
	None   Kind = iota
	Env         // no model sees any of it, even once it is committed
	Key         // every line is secret
	Data        // every value is, but not the names
	Config      // settings, with secrets among the values
	Script      // shell code that sets some
)

// NamesVersion goes up when KindOf knows more names, so that no copy made under the old rules is used again.
const NamesVersion = 2

// EnvNames match the base name of an env file, unless one of Samples does too.
var (
	EnvNames = []string{".env", "*.env", ".env.*"}
	Samples  = []string{"*.example", "*.sample", "*.template"}
)

// Exempt lists what the user's config exempts: globs that match a base name or,
// if they hold a slash, a whole path from the top of the repository.
type Exempt []string

// Covers reports whether the user has exempted a file.
func (e Exempt) Covers(file string) bool { return matches(e, path.Base(file)) || matches(e, file) }

// KindOf returns the kind of the file at a slash-separated path. Case is ignored, as it is by the file
// systems of macOS and Windows.
func KindOf(file string, exempt Exempt) Kind {
	lower := strings.ToLower(file)
	kind := kindOf(lower)
	if kind == None || matches(Samples, path.Base(lower)) || exempt.Covers(file) {
		return None
	}
	return kind
}

// IsEnv reports whether the path names an env file.
func IsEnv(file string, exempt Exempt) bool { return KindOf(file, exempt) == Env }

// kindOf is asked about every file of a repository, so it compares strings where it can.
func kindOf(file string) Kind {
	base, extension := path.Base(file), path.Ext(file)
	stem := strings.TrimSuffix(base, extension)
	if strings.Contains(base, ".env") && matches(EnvNames, base) {
		return Env
	}
	switch base {
	case ".envrc":
		return Script
	case ".npmrc", ".pypirc", ".netrc", "_netrc", ".git-credentials", ".s3cfg", ".boto", ".my.cnf", "kubeconfig", "kubeconfig.yaml", ".terraformrc":
		return Config
	case ".pgpass", ".htpasswd", ".dockercfg", ".dev.vars", ".credentials.json", "terraform.tfvars", ".secrets", "credentials.tfrc.json":
		return Data
	case ".vault-token":
		return Key
	}
	switch extension {
	case ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".keytab", ".kdbx":
		if stem != "" {
			return Key
		}
	case ".kubeconfig":
		return Config
	case ".bak", ".backup", ".old", ".orig", ".save", ".local", ".private", ".secret", ".secrets":
		return kindOf(strings.TrimSuffix(file, extension))
	case ".json", ".yaml", ".yml", ".toml", ".tfvars", ".ini":
		named := stem == "credentials" || stem == "secrets" || extension == ".json" && startsWith(stem, accountFiles)
		if named && !slices.ContainsFunc(strings.Split(file, "/"), isTextFolder) {
			return Data
		}
	case "":
		if startsWith(base, sshKeys) {
			return Key
		}
	}
	switch folder := path.Base(strings.TrimSuffix(file, base)); {
	case strings.HasSuffix(base, "~"):
		return kindOf(strings.TrimRight(file, "~"))
	case extension == ".tfstate", strings.HasSuffix(stem, ".tfstate") && strings.Trim(extension, ".0123456789") == "": // Terraform numbers its backups.
		return Data
	case stem == "" && (strings.HasPrefix(base, ".env-") || strings.HasPrefix(base, ".env_")) && !isSample(base[len(".env-"):]):
		return Data
	case base == "credentials" && strings.HasPrefix(folder, ".") && folder != ".", // as in .aws, .cargo and .gem
		folder == ".kube" && base == "config", folder == ".docker" && base == "config.json", folder == "gh" && base == "hosts.yml":
		return Config
	}
	return None
}

var (
	sshKeys      = []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "ssh_host_"}
	accountFiles = []string{"client_secret", "service-account", "service_account", "serviceaccountkey", "application_default_credentials"}
)

// isTextFolder knows the folders whose files are named for what they speak of, not for what they hold.
func isTextFolder(name string) bool {
	return slices.Contains([]string{"templates", "locale", "locales", "i18n", "lang", "translations", "schemas", "workflows"}, name)
}

func isSample(word string) bool { return slices.Contains(Samples, "*."+word) }

func startsWith(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		ok, _ := path.Match(glob, name) // A malformed glob matches nothing, so it exempts nothing.
		return ok
	})
}

// IsFixture reports whether a secret file, once it is committed, is taken to be
// there for tests: a key, or any but an env file in a test's path.
func IsFixture(file string) bool {
	kind := KindOf(file, nil)
	return kind == Key || kind > Key && InTests(file)
}

// InTests reports whether a word of the path, as in a_test.go, ATest.java or __fixtures__/a, marks it as a test's.
// It guesses whether a secret is made up, and does not say which files a test runner reads.
func InTests(file string) bool {
	words := strings.FieldsFunc(file, func(r rune) bool { return strings.ContainsRune("/._-", r) })
	return slices.ContainsFunc(words, func(word string) bool {
		return strings.HasSuffix(word, "Test") || strings.HasSuffix(word, "Tests") ||
			slices.Contains([]string{"test", "tests", "testdata", "conftest", "pytest", "spec", "fixture", "fixtures", "e2e"}, strings.ToLower(word))
	})
}
