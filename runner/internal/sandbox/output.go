package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
)

// runMasked runs a command whose output passes through the Masker, and is followed by any notes.
func (b *Box) runMasked(ctx context.Context, launcher *helper, call Call) (exit int, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tooMuch := sync.OnceFunc(func() {
		b.layout.note("a command was ended, since it printed more than %s (max_disk). Print less.", size(b.layout.Limits.Disk))
		stop(errTooMuchOutput)
	})
	var ends []func() error
	pipe := func(to io.Writer) *os.File {
		in, end, failure := b.masker.Pipe(&metered{to, b.layout.Limits.Disk, tooMuch, b.layout})
		if err = cmp.Or(err, failure); failure == nil {
			ends = append(ends, end)
		}
		return in
	}
	if call.Output == nil && sameFile(call.Stdout, call.Stderr) { // One pipe then keeps the two in order.
		call.Output = call.Stdout
	}
	told, start := call.Output, b.shown.Load()
	if call.Output != nil {
		call.Stdout = pipe(call.Output)
		call.Stderr = call.Stdout
	} else {
		if call.Stdout != nil {
			call.Stdout = pipe(call.Stdout)
		}
		if call.Stderr != nil {
			told, call.Stderr = call.Stderr, pipe(call.Stderr)
		}
	}
	if err == nil {
		exit, err = b.run(ctx, launcher, call)
	}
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
