package steps

import (
	"sync"
	"time"
)

// Deadline is a run's time-out, which stands still while it is paused. It is safe for concurrent use.
type Deadline struct {
	mu     sync.Mutex
	timer  *time.Timer
	at     time.Time
	left   time.Duration // while it is paused
	pauses int
}

// NewDeadline calls reached once the time has run out.
func NewDeadline(timeout time.Duration, reached func()) *Deadline {
	return &Deadline{timer: time.AfterFunc(timeout, reached), at: time.Now().Add(timeout)}
}

// Pause stops the clock until resume has been called for every Pause.
func (d *Deadline) Pause() (resume func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.pauses++; d.pauses == 1 {
		d.timer.Stop()
		d.left = time.Until(d.at)
	}
	return func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.pauses--; d.pauses == 0 {
			d.at = time.Now().Add(d.left)
			d.timer.Reset(d.left)
		}
	}
}
