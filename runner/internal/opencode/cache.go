package opencode

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2/maybe"

	"seconder/internal/environ"
)

// How long something is remembered.
const (
	// briefly is for what can change while its cache keys stay the same: the catalog, the
	// logins, a provider's live list of models, the version of a program behind a wrapper script.
	briefly = time.Hour
	// long is for what depends on its cache keys alone. An older file is deleted.
	long = 30 * 24 * time.Hour
)

// remember returns what learn returned for this program and these keys, and the
// file that holds it. It calls learn if the file is missing or older than fresh. Errors are not kept.
func (p *Program) remember(fresh time.Duration, learn func() ([]byte, error), keys ...string) (file string, data []byte, err error) {
	sum := sha256.Sum256([]byte(p.stamp + "\x00" + strings.Join(keys, "\x00")))
	file = filepath.Join(p.cache, fmt.Sprintf("%s-%x", keys[0], sum[:12]))
	if age(file) < fresh {
		if data, err := os.ReadFile(file); err == nil {
			return file, data, nil
		}
	}
	if data, err = learn(); err != nil {
		return "", nil, err
	}
	entries, _ := os.ReadDir(p.cache) // If the folder cannot be read, the write says so.
	for _, entry := range entries {
		if old := filepath.Join(p.cache, entry.Name()); entry.Type().IsRegular() && filepath.Ext(old) == "" && age(old) > long {
			_ = os.Remove(old) // Another process may have been first.
		}
	}
	return file, data, maybe.WriteFile(file, data, 0o600)
}

// age is the time since a file was written. A missing file counts as very old.
func age(file string) time.Duration {
	var written time.Time
	if info, err := os.Stat(file); err == nil {
		written = info.ModTime()
	}
	return time.Since(written).Abs()
}

// lock is held while the database may have to be set up or migrated: several OpenCodes
// that do so at once fail. The kernel releases it if its holder dies.
func (p *Program) lock(ctx context.Context) (unlock func(), err error) {
	held := flock.New(filepath.Join(p.cache, "start.lock"))
	if _, err := held.TryLockContext(ctx, 10*time.Millisecond); ctx.Err() != nil {
		_ = held.Unlock()
		return nil, context.Cause(ctx)
	} else if err != nil {
		return nil, fmt.Errorf("lock %s: %w", held.Path(), err)
	}
	return func() { _ = held.Unlock() }, nil
}

//go:embed catalog.js
var catalogScript string

// trimmedCatalog returns OpenCode's catalog cut down to some providers, and a
// file that holds it, or nothing if it cannot be had. Reading the whole catalog
// is nearly half of a short run.
func (p *Program) trimmedCatalog(ctx context.Context, providers []string) (file string, catalog []byte, err error) {
	sources := p.env.Only(passedOn...).With("PROVIDERS=" + strings.Join(providers, " "))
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
