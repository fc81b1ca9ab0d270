package opencode

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// newSession makes an id of OpenCode's form. Choosing it here means that it is
// known even if OpenCode is killed before its first event.
func newSession() string {
	id := make([]byte, 13)
	_, _ = rand.Read(id) // It never fails.
	return fmt.Sprintf("ses_%x", id)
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
	if _, ok := p.alive.Load(id); ok || p.hasSession(ctx, id) {
		return nil
	}
	_, found, err := p.session(ctx, "get", id, "")
	if err == nil && !found {
		return ErrSessionGone
	}
	return err
}

// recall completes a conversation from what OpenCode has stored since start.
// Its events may lack the end of the last step (2.1), and every error but the first.
func (p *Program) recall(ctx context.Context, id string, start time.Time, c *conversation, conceal func(string) string) error {
	out, _, err := p.session(ctx, "get", id, "/message?order=desc&limit=4")
	messages := slices.DeleteFunc(gjson.GetBytes(out, "data").Array(), func(message gjson.Result) bool {
		return message.Get("type").Str != "assistant" || message.Get("time.created").Int() < start.UnixMilli()
	})
	for _, message := range slices.Backward(messages) {
		c.finish(message.Get("id").Str, message.Get("finish").Str, message)
	}
	if len(messages) > 0 && messages[0].Get("error").Exists() {
		c.fail(gjson.Parse(conceal(messages[0].Get("error").Raw)))
	}
	return err
}

// Forget deletes sessions from OpenCode's database. One that is not there is no error.
func (p *Program) Forget(ctx context.Context, sessions ...string) error {
	unlock, err := lock(ctx, filepath.Join(p.cache, "start.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	for _, id := range sessions {
		p.alive.Delete(id)
		if _, _, err := p.session(ctx, "delete", id, ""); err != nil {
			return fmt.Errorf("delete the conversation %s: %w", id, err)
		}
	}
	return nil
}
