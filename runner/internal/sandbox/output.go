package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
)

// runMasked runs a command whose output passes through the Masker.
func (b *Box) runMasked(ctx context.Context, launcher *helper, call Call) (exit int, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tooMuch := func() {
		b.layout.note("a command was ended, since it printed more than %s (max_disk). Print less.", size(b.layout.Limits.Disk))
		stop(errTooMuchOutput)
	}
	var ends []func() error
	told, start := call.Stderr, b.shown.Load()
	joined := sameFile(call.Stdout, call.Stderr) // One pipe then keeps the two in order.
	for _, stream := range []**os.File{&call.Stdout, &call.Stderr} {
		switch {
		case b.masker == nil || *stream == nil:
		case joined && stream == &call.Stderr:
			call.Stderr = call.Stdout
		default:
			var end func() error
			if *stream, end, err = b.masker.Pipe(&metered{*stream, b.layout.Limits.Disk, sync.OnceFunc(tooMuch), b.layout}); err != nil {
				return 0, err
			}
			ends = append(ends, end)
		}
	}
	exit, err = b.run(ctx, launcher, call)
	if errors.Is(err, errTooMuchOutput) {
		exit, err = killed, nil
	}
	for _, end := range ends {
		err = cmp.Or(err, end())
	}
	if told != nil {
		b.showNotes(told, exit == killed, start)
	}
	return exit, err
}

var errTooMuchOutput = errors.New("too much output")

// metered counts a command's output, which OpenCode and the runner keep on disk.
type metered struct {
	io.Writer
	left     int64
	exceeded func()
	layout   *layout
}

func (m *metered) Write(text []byte) (int, error) {
	if m.left -= int64(len(text)); m.left < 0 {
		m.exceeded()
	}
	m.layout.explainDenial(text)
	return m.Writer.Write(text)
}

func sameFile(a, b *os.File) bool {
	first, firstErr := a.Stat()
	second, secondErr := b.Stat()
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
