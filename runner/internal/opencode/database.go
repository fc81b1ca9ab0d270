package opencode

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"seconder/internal/environ"
)

// This file reaches into OpenCode's database for what none of its commands
// offers. If a later version lays it out otherwise, runs go on without these.

// database is the file that holds the user's sessions and logins.
func (p *Program) database() string {
	file := cmp.Or(p.env.Get("OPENCODE_DB"), "opencode.db")
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(p.env.DataHome(), "opencode", file)
}

// script runs JavaScript in OpenCode's program, which a variable turns into the plain
// Bun that it is built on. That reads SQLite, and starts in a few milliseconds.
func (p *Program) script(ctx context.Context, source string, vars ...string) ([]byte, error) {
	return p.ask(ctx, append(environ.Vars{"BUN_BE_BUN=1", "BUN_JSC_useDFGJIT=1", "DATABASE=" + p.database()}, vars...), "--eval", source)
}

// query returns the values that a statement gives, joined by commas, or "" if it fails.
func (p *Program) query(ctx context.Context, statement string, arguments ...string) string {
	const source = `const [statement, ...values] = JSON.parse(process.env.QUERY)
		const database = new (require("bun:sqlite").Database)(process.env.DATABASE, {readwrite: true})
		database.run("pragma busy_timeout = 2000")
		console.log(database.query(statement).values(...values)?.join() ?? "")`
	encoded, _ := json.Marshal(append([]string{statement}, arguments...)) // Any strings can be encoded.
	out, _ := p.script(ctx, source, "QUERY="+string(encoded))
	return strings.TrimSpace(string(out))
}

// logins returns a text that changes when the user logs in or out, and holds no key.
func (p *Program) logins(ctx context.Context) (string, error) {
	_, list, err := p.remember(briefly, func() ([]byte, error) {
		return []byte(p.query(ctx, "select id, active from credential order by id")), context.Cause(ctx)
	}, "logins", p.database())
	return string(list), err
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

// pendingRetry says why OpenCode is waiting to make a step's request again, or is "".
// Its events do not: a provider that asks for a long wait would look like one that hangs.
func (p *Program) pendingRetry(ctx context.Context, step string) string {
	retry := gjson.Parse(p.query(ctx, "select data ->> 'retry' from session_message where id = ?", step))
	if !retry.IsObject() {
		return ""
	}
	wait := max(time.Until(time.UnixMilli(retry.Get("at").Int())), time.Second).Round(time.Second)
	return fmt.Sprintf("%s; next attempt in %s", retry.Get("error.message").Str, wait)
}
