package report

import (
	"io"
	"sync"
	"time"

	"seconder/artifacts"
	"seconder/internal/environ"
)

const (
	eraseLine    = "\r\x1b[K"
	frameTime    = 125 * time.Millisecond
	longestEvent = 1000 // bytes; a command can hold a whole file, and the timeline keeps it
)

// Progress shows the events of a run as they happen, one to a line. On a
// terminal a status line below them keeps the time, the step and the cost. It
// is safe for concurrent use.
type Progress struct {
	w     io.Writer
	style func() Style // asked each time, since a terminal can be resized

	mu       sync.Mutex
	started  time.Time
	timer    *time.Timer // set while a status line is on the screen
	closed   bool
	usage    artifacts.Usage
	refusals int
	model    string // the first one seen
	several  bool
}

// NewProgress returns a Progress that writes to w. Close it before anything else is written there.
func NewProgress(w io.Writer, env environ.Vars) *Progress {
	return &Progress{w: w, style: func() Style { return StyleFor(w, env) }, started: time.Now()}
}

// Show reports one event.
func (p *Progress) Show(e artifacts.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return
	}
	p.count(e)
	style := p.style()
	t, text := describe(e)
	if e.Kind == artifacts.Step {
		if style.Width > 0 {
			p.draw(style, "")
			return
		}
		text = p.status(e.Time)
	}
	if p.several && e.Model != "" {
		text += " (" + e.Model + ")"
	}
	s := layout{Style: style}
	text = oneLine(text)
	switch {
	case style.Width == 0:
		p.write(Plain(text) + "\n")
		return
	case t == faint: // calls are many, and one line of each is enough
		s.line(s.paint(t, clip(indent+text, style.Width-1)))
	default:
		s.prose("", t, text)
	}
	p.draw(style, defuse(s.out.String()))
}

// Close leaves a blank line in place of the status line. Later events are dropped.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil && !p.closed {
		p.timer.Stop()
		p.write(eraseLine + "\n")
	}
	p.closed = true
}

func (p *Progress) count(e artifacts.Event) {
	if !e.Time.IsZero() && e.Time.Before(p.started) { // the run was under way before anyone watched
		p.started = e.Time
	}
	// Models that run side by side report out of order, and a phase may report nothing.
	if e.Usage.Steps >= p.usage.Steps {
		p.usage = e.Usage
	}
	if e.Kind == artifacts.Refusal {
		p.refusals++
	}
	if p.model == "" {
		p.model = e.Model
	}
	p.several = p.several || e.Model != "" && e.Model != p.model
}

func (p *Progress) status(at time.Time) string {
	return dotted(clock(at.Sub(p.started)), consumed(p.usage, p.refusals))
}

// draw replaces the status line with the lines above and a new status line.
func (p *Progress) draw(style Style, above string) {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	frame := frames[int(time.Since(p.started)/frameTime)%len(frames)]
	// A line that reached the last column would wrap, and could no longer be erased.
	status := clip(string(frame)+" "+p.status(time.Now()), style.Width-1)
	p.write(eraseLine + above + style.paint(note, status))
	if p.timer == nil {
		p.timer = time.AfterFunc(frameTime, p.tick)
	}
	p.timer.Reset(frameTime)
}

func (p *Progress) tick() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.draw(p.style(), "")
	}
}

// A run does not depend on being watched, so a failed write is not an error.
func (p *Progress) write(text string) { _, _ = io.WriteString(p.w, text) }

func describe(e artifacts.Event) (tone, string) {
	switch e.Kind {
	case artifacts.Tool, artifacts.Shell:
		return faint, call(e)
	case artifacts.Refusal:
		return warn, "DENY: " + shorten(e.Reason, longestEvent) + " [" + call(e) + "]"
	case artifacts.Retry:
		return warn, dotted("retrying the provider", shorten(e.Text, longestEvent))
	}
	return normal, shorten(e.Text, longestEvent)
}

// call is a tool with its argument, or a command behind a prompt.
func call(e artifacts.Event) string {
	tool := e.Tool
	if e.Kind == artifacts.Shell || tool == "" || tool == "shell" || tool == "bash" {
		tool = "$"
	}
	return tool + " " + shorten(e.Text, longestEvent)
}
