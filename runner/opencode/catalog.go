package opencode

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"path/filepath"
	"strings"

	"seconder/gate/environ"
)

//go:embed catalog.js
var catalogScript string

// trimmedCatalog returns OpenCode's catalog cut down to some providers, and a
// file that holds it, or nothing if it cannot be had. Reading the whole catalog
// is nearly half of a short run.
func (p *Program) trimmedCatalog(ctx context.Context, providers []string) (file string, catalog []byte, err error) {
	sources := p.env.Only("OPENCODE_MODELS_PATH", "OPENCODE_MODELS_URL").
		With("DATABASE="+p.database(), "PROVIDERS="+strings.Join(providers, " "))
	return p.remember(func() ([]byte, error) {
		// OpenCode has no command that prints its catalog, and keeps it in SQLite.
		// With this variable it is the plain Bun that it is built on, which can read that.
		out, err := p.ask(ctx, append(environ.Vars{"BUN_BE_BUN=1"}, sources...), "--eval", catalogScript)
		if err != nil || !json.Valid(out) {
			return nil, context.Cause(ctx) // Runs are then slower, and no less right.
		}
		return out, nil
	}, append([]string{"catalog"}, sources...)...)
}

// noCatalog speeds up a command that has nothing to do with models.
func (p *Program) noCatalog() environ.Vars {
	return environ.Vars{"OPENCODE_MODELS_PATH=" + filepath.Join(p.configFolder(), emptyCatalog), "OPENCODE_DISABLE_MODELS_FETCH=1"}
}

// database is the file that holds the user's sessions and logins.
func (p *Program) database() string {
	file := cmp.Or(p.env.Get("OPENCODE_DB"), "opencode.db")
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(p.env.DataHome(), "opencode", file)
}
