package opencode

import (
	"context"
	_ "embed"
	"encoding/json"
	"path/filepath"
	"strings"

	"seconder/internal/environ"
)

//go:embed catalog.js
var catalogScript string

// trimmedCatalog returns OpenCode's catalog cut down to some providers, and a
// file that holds it, or nothing if it cannot be had. Reading the whole catalog
// is nearly half of a short run.
func (p *Program) trimmedCatalog(ctx context.Context, providers []string) (file string, catalog []byte, err error) {
	sources := p.env.Only(passed...).With("PROVIDERS=" + strings.Join(providers, " "))
	return p.remember(briefly, func() ([]byte, error) {
		// OpenCode has no command that prints its catalog, and keeps it in SQLite.
		out, err := p.script(ctx, catalogScript, sources...)
		if err != nil || !json.Valid(out) {
			return nil, context.Cause(ctx) // Runs then use the whole catalog, which is only slower.
		}
		return out, nil
	}, append([]string{"catalog", p.database()}, sources...)...)
}

// noCatalog speeds up a command that has nothing to do with models.
func (p *Program) noCatalog() environ.Vars {
	return environ.Vars{"OPENCODE_MODELS_PATH=" + filepath.Join(p.configFolder(), emptyCatalog), "OPENCODE_DISABLE_MODELS_FETCH=1"}
}
