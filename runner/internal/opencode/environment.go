package opencode

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"seconder/internal/environ"
	"seconder/internal/realpath"
)

// passedOn are the only variables of OpenCode's own that it gets from the user:
// they say where logins and the catalog are, and widen nothing.
var passedOn = []string{
	"OPENCODE_API_KEY", "OPENCODE_GITLAB_AUTH_CLIENT_ID", "OPENCODE_DB", "OPENCODE_DISABLE_CHANNEL_DB",
	"OPENCODE_MODELS_PATH", "OPENCODE_MODELS_URL", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_FREE_MODELS",
}

// configFiles are those in the folder that OpenCode gets in place of the user's, in the order that
// it reads them. Each holds only a reference to a variable, so no key is ever copied to a file.
var configFiles = []string{"opencode.json", "opencode.jsonc", "third.json"}

const emptyCatalog = "no-models.json"

func configVariable(i int) string { return fmt.Sprint("SECONDER_PROVIDER_", i) }

func (p *Program) configFolder() string { return filepath.Join(p.cache, "config") }

func (p *Program) makeConfigFolder() error {
	if err := os.MkdirAll(p.configFolder(), 0o700); err != nil {
		return err
	}
	files := map[string]string{emptyCatalog: "{}"}
	for i, name := range configFiles {
		files[name] = "{env:" + configVariable(i) + "}"
	}
	for name, want := range files {
		file := filepath.Join(p.configFolder(), name)
		if got, _ := os.ReadFile(file); string(got) != want {
			if err := maybe.WriteFile(file, []byte(want), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// settings are the variables that every start gets, whoever the user is.
func (p *Program) settings(dir string) environ.Vars {
	vars := environ.Vars{
		"PWD=" + dir, // OpenCode prefers it to the real working directory.
		"OPENCODE_CONFIG_DIR=" + p.configFolder(), "OPENCODE_CONFIG=" + filepath.Join(p.configFolder(), configFiles[2]),
		"OPENCODE_DISABLE_PROJECT_CONFIG=1", "OPENCODE_CONFIG_PROJECT_DISABLE=1", "OPENCODE_DISABLE_CLAUDE_CODE=1",
		"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_FILEWATCHER=1", "OPENCODE_DISABLE_FFF=1",
		// The optimising compiler of OpenCode's JavaScript engine takes a third of the processor time, and a run is too short to gain from it.
		"BUN_JSC_useDFGJIT=0",
		// OpenCode runs git or hg where it starts, unconfined. Neither may read a configuration that a builder wrote.
		"GIT_DIR=" + os.DevNull, "HGRCSKIPREPO=1",
	}
	for i := range configFiles {
		vars = append(vars, configVariable(i)+"={}")
	}
	return vars
}

// environment is the whole environment of an OpenCode that works in dir.
func (p *Program) environment(dir string, profile []byte, added environ.Vars) environ.Vars {
	// OpenCode is built on Bun, and BUN_ variables can make it run other code.
	env := slices.DeleteFunc(slices.Clone(p.env), func(pair string) bool {
		return strings.HasPrefix(pair, "OPENCODE_") || strings.HasPrefix(pair, "BUN_")
	})
	// The checkout may be mounted at the repository's path. If PATH named a folder in it, OpenCode could run the checkout's rg.
	path := slices.DeleteFunc(filepath.SplitList(env.Get("PATH")), func(entry string) bool {
		return !filepath.IsAbs(entry) || realpath.Reaches(dir, entry)
	})
	search := "PATH=" + cmp.Or(strings.Join(path, string(os.PathListSeparator)), os.DevNull) // An empty PATH would mean the working directory.
	return env.With(slices.Concat(p.env.Only(passedOn...), p.settings(dir), added, environ.Vars{search, "OPENCODE_CONFIG_CONTENT=" + string(profile)})...)
}
