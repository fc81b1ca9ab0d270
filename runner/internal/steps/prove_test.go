package steps

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnExtraRunIsStoppedAtItsLimitWhichTheTimeOutDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, reached := time.Now(), make(chan time.Time, 1)
		deadline := NewDeadline(10*time.Second, func() { reached <- time.Now() })
		time.Sleep(4 * time.Second)

		ctx, stop := context.WithCancelCause(t.Context())
		run := &proofRun{ready: make(chan struct{}), done: make(chan struct{}), stop: stop}
		time.AfterFunc(5*time.Minute, func() { close(run.ready) })
		context.AfterFunc(ctx, func() { close(run.done) })
		resume, resumeOther := deadline.Pause(), deadline.Pause()
		resumeOther()
		_, _ = run.within(time.Minute)
		resume()

		if took := (<-reached).Sub(start); took != 6*time.Minute+10*time.Second || !errors.Is(context.Cause(ctx), errTooSlow) {
			t.Errorf("the time-out came after %s, and the run ended by %v", took, context.Cause(ctx))
		}
	})
}
