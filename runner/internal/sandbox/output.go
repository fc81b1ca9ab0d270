package sandbox

import (
	"cmp"
	"context"
	"os"
)

// runMasked runs a command whose output passes through the Masker.
func (b *Box) runMasked(ctx context.Context, launcher *helper, call Call) (exit int, err error) {
	joined := sameFile(call.Stdout, call.Stderr) // One pipe then keeps the two in order.
	for _, stream := range []**os.File{&call.Stdout, &call.Stderr} {
		switch {
		case b.masker == nil || *stream == nil:
		case joined && stream == &call.Stderr:
			call.Stderr = call.Stdout
		default:
			var end func() error
			if *stream, end, err = b.masker.Pipe(*stream); err != nil {
				return 0, err
			}
			defer func() { err = cmp.Or(err, end()) }()
		}
	}
	return b.run(ctx, launcher, call)
}

func sameFile(a, b *os.File) bool {
	first, firstErr := a.Stat()
	second, secondErr := b.Stat()
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
