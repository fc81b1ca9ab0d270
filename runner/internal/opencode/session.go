package opencode

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// NewSession makes an id of OpenCode's form.
func NewSession() string {
	return fmt.Sprintf("ses_%x", rand.Text()[:13])
}

// session calls OpenCode's API on a session, and reports whether there is one.
func (p *Program) session(ctx context.Context, method, id, rest string) (out []byte, found bool, err error) {
	out, err = p.ask(ctx, p.noCatalog(), "api", "--standalone", method, "/api/session/"+url.PathEscape(id)+rest)
	if gjson.GetBytes(out, "_tag").Str == "SessionNotFoundError" {
		return nil, false, nil
	}
	return out, err == nil, err
}

// ErrSessionGone is the error of a Turn that would continue a session that has been deleted. No model was called.
var ErrSessionGone = errors.New("OpenCode no longer has the conversation")

// checkSession is needed because OpenCode, told to continue a session that is gone, silently begins a new one.
func (p *Program) checkSession(ctx context.Context, id string) error {
	if p.hasSession(ctx, id) {
		return nil
	}
	_, found, err := p.session(ctx, "get", id, "")
	if err == nil && !found {
		return ErrSessionGone
	}
	return err
}

// recall completes the tracker from what OpenCode has stored of this turn. Its
// events may lack the end of the last step (2.1), and every error but the first.
func (r *run) recall(ctx context.Context) error {
	out, _, err := r.program.session(ctx, "get", r.Session, "/message?order=desc&limit=4")
	messages := slices.DeleteFunc(gjson.GetBytes(out, "data").Array(), func(message gjson.Result) bool {
		return message.Get("type").Str != "assistant" || message.Get("time.created").Int() < r.start.UnixMilli()
	})
	for _, message := range slices.Backward(messages) {
		r.tracker.finish(message.Get("id").Str, message.Get("finish").Str, message)
	}
	if len(messages) == 0 {
		return err
	}
	if last := r.tracker.last; messages[0].Get("error").Exists() {
		r.tracker.failure, r.tracker.failed = readFailure(gjson.Parse(r.maskQuote(ctx, messages[0].Get("error").Raw))), true
	} else if r.tracker.size == 0 && !last.tools && strings.TrimSpace(messages[0].Get(`content.#(type=="text").text`).Str) != "" {
		r.tracker.abort = lostEvents()
	}
	return err
}

//go:embed forget.js
var forgetScript string

// Forget deletes sessions from OpenCode's database, with the output that their commands left in
// its data folder and their transcripts in Claude Code's. A session that is not there is no error.
func (p *Program) Forget(ctx context.Context, sessions ...string) error {
	unlock, err := p.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	claude := cmp.Or(p.env.Get("CLAUDE_CONFIG_DIR"), filepath.Join(p.env.Home(), ".claude"))
	for _, id := range sessions {
		if p.hasSession(ctx, id) {
			if _, err := p.script(ctx, forgetScript, "SESSION="+id, "DATA="+p.dataFolder(), "CLAUDE="+claude); err != nil {
				return fmt.Errorf("delete the saved output of the conversation %s: %w", id, err)
			}
		}
		if _, _, err := p.session(ctx, "delete", id, ""); err != nil {
			return fmt.Errorf("delete the conversation %s: %w", id, err)
		}
	}
	return nil
}
