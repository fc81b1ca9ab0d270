package sandbox

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
)

// runMasked runs a command whose output passes through the Masker.
func (b *Box) runMasked(ctx context.Context, launcher *helper, call Call) (exit int, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	tooMuch := func() {
		b.layout.note("a command was ended, since it printed more than %s (max_disk). Print less.", size(b.layout.Limits.Disk))
		stop(errTooMuchOutput)
	}
	joined := sameFile(call.Stdout, call.Stderr) // One pipe then keeps the two in order.
	for _, stream := range []**os.File{&call.Stdout, &call.Stderr} {
		switch {
		case b.masker == nil || *stream == nil:
		case joined && stream == &call.Stderr:
			call.Stderr = call.Stdout
		default:
			var end func() error
			if *stream, end, err = b.masker.Pipe(&metered{*stream, b.layout.Limits.Disk, sync.OnceFunc(tooMuch)}); err != nil {
				return 0, err
			}
			defer func() { err = cmp.Or(err, end()) }()
		}
	}
	if exit, err = b.run(ctx, launcher, call); errors.Is(err, errTooMuchOutput) {
		return 128 + int(syscall.SIGKILL), nil
	}
	return exit, err
}

var errTooMuchOutput = errors.New("too much output")

// metered counts a command's output, which OpenCode and the runner keep on disk.
type metered struct {
	io.Writer
	left     int64
	exceeded func()
}

func (m *metered) Write(text []byte) (int, error) {
	if m.left -= int64(len(text)); m.left < 0 {
		m.exceeded()
	}
	return m.Writer.Write(text)
}

func sameFile(a, b *os.File) bool {
	first, firstErr := a.Stat()
	second, secondErr := b.Stat()
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
