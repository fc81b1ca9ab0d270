package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"seconder/internal/environ"
)

// This file reaches into OpenCode's database for what none of its commands
// offers. If a later version lays it out otherwise, runs go on, and CheckDatabase says what they lack.

func (p *Program) dataFolder() string { return filepath.Join(p.env.DataHome(), "opencode") }

// database is the file that holds the user's sessions and logins.
func (p *Program) database() string {
	file := cmp.Or(p.env.Get("OPENCODE_DB"), "opencode.db")
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(p.dataFolder(), file)
}

// script runs JavaScript in OpenCode's program, which a variable turns into the plain
// Bun that it is built on. That reads SQLite, and starts in a few milliseconds.
func (p *Program) script(ctx context.Context, source string, vars ...string) ([]byte, error) {
	return p.ask(ctx, append(environ.Vars{"BUN_BE_BUN=1", "BUN_JSC_useDFGJIT=1", "DATABASE=" + p.database()}, vars...), "--eval", source)
}

// tryQuery returns the values that a statement gives, joined by commas, or SQLite's error.
func (p *Program) tryQuery(ctx context.Context, statement string, arguments ...string) (string, error) {
	const source = `try {
		const [statement, ...values] = JSON.parse(process.env.QUERY)
		const database = new (require("bun:sqlite").Database)(process.env.DATABASE, {readwrite: true})
		database.run("pragma busy_timeout = 2000")
		console.log(database.query(statement).values(...values)?.join() ?? "")
	} catch (error) { console.log(error.message); process.exit(1) }`
	encoded, _ := json.Marshal(append([]string{statement}, arguments...)) // Any strings can be encoded.
	out, err := p.script(ctx, source, "QUERY="+string(encoded))
	text := strings.TrimSpace(string(out))
	if err != nil {
		return "", errors.New(cmp.Or(text, err.Error()))
	}
	return text, nil
}

// query is tryQuery where an error is as good as no answer.
func (p *Program) query(ctx context.Context, statement string, arguments ...string) string {
	values, _ := p.tryQuery(ctx, statement, arguments...)
	return values
}

// damage returns an error if the database is corrupt, which OpenCode reports only as a server that did not start.
func (p *Program) damage(ctx context.Context) error {
	found, err := p.tryQuery(ctx, "pragma quick_check(1)")
	if err != nil && (strings.Contains(err.Error(), "malformed") || strings.Contains(err.Error(), "not a database")) {
		found = err.Error()
	}
	if found == "" || found == "ok" {
		return nil
	}
	return fmt.Errorf("OpenCode's database %s is damaged%s; restore it from a backup, "+
		"or move it away with its -wal and -shm files and run `opencode auth login` again", p.database(), aside(found))
}

// CheckDatabase returns a warning if the database is not laid out as this package expects.
func (p *Program) CheckDatabase(ctx context.Context) error {
	_, _, err := p.remember(briefly, func() ([]byte, error) {
		_, err := p.tryQuery(ctx, "select s.time_suspended, s.project_id, m.type, m.seq, m.data from session_v2 s, session_message m limit 0")
		return nil, err
	}, "layout", p.Version, p.database())
	if err == nil || strings.Contains(err.Error(), "locked") || strings.Contains(err.Error(), "unable to open") { // There may be none yet.
		return nil
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("seconder does not know the layout of the database of OpenCode %s%s, so it cannot keep OpenCode's background service from "+
		"loading the plugins of a run's folder, and takes long thinking for silence; update seconder, or use OpenCode %s",
		p.Version, aside(err.Error()), Pinned)
}

// hasSession answers in a tenth of the time of OpenCode's API, but its "no" may be wrong.
func (p *Program) hasSession(ctx context.Context, id string) bool {
	return p.query(ctx, "select id from session_v2 where id = ?", id) != ""
}

// disown removes the mark by which the user's background service, when it starts,
// takes up a session that is running or was killed. The service could not run the
// profile's agent, but it would first load the plugins of the session's folder,
// unconfined. It reports whether there was a mark; OpenCode sets one once in a turn.
func (p *Program) disown(ctx context.Context, session string) bool {
	return p.query(ctx, "update session_v2 set time_suspended = null where id = ? and time_suspended returning id", session) != ""
}

// message returns the stored message that a condition selects, with its id and type and without its content.
func (r *run) message(ctx context.Context, where string, arguments ...string) gjson.Result {
	const message = "json_set(json_remove(data, '$.content', '$.text'), '$.id', id, '$.type', type)"
	text := r.program.query(ctx, "select "+message+" from session_message where "+where, arguments...)
	if gjson.Get(text, "retry").Exists() {
		text = r.maskQuote(ctx, text)
	}
	return gjson.Parse(text)
}
