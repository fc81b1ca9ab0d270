package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
)

// runMasked runs a command whose output passes through the Masker, and is followed by any notes.
func (b *Box) runMasked(ctx context.Context, launcher *helper, call Call) (exit int, err error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var denied atomic.Value // a path that the kernel refused
	var ends []func() error
	pipe := func(to io.Writer) *os.File {
		left := b.Limits.Disk // OpenCode and the runner keep the output on disk.
		in, end, failure := b.masker.Pipe(watched{to, func(text []byte) {
			if left -= int64(len(text)); left < 0 {
				stop(errTooMuchOutput)
			}
			if path := b.deniedPath(text); path != "" {
				denied.Store(path)
			}
		}})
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
	var own string // This command's own notes, which no other may be shown.
	if errors.Is(err, errTooMuchOutput) {
		exit, err = killed, nil
		own = fmt.Sprintf("seconder: a command was ended, since it printed more than %s (max_disk). Print less.\n", size(b.Limits.Disk))
	}
	for _, end := range ends {
		err = cmp.Or(err, end())
	}
	if path := denied.Load(); path != nil {
		own += fmt.Sprintf("seconder: %.200q is outside what commands may change. Work in the working folder, and keep scratch files in $TMPDIR, which is %s.\n", path, b.Temp)
	}
	if told == nil {
		return exit, err
	}
	if notes := b.newNotes(exit == killed, start) + own; notes != "" {
		_, _ = io.WriteString(told, b.masker.Text("\n"+notes))
	}
	return exit, err
}

var errTooMuchOutput = errors.New("too much output")

// watched shows a function all that is written.
type watched struct {
	io.Writer
	see func([]byte)
}

func (w watched) Write(text []byte) (int, error) {
	w.see(text)
	return w.Writer.Write(text)
}

func sameFile(a, b *os.File) bool {
	first, firstErr := a.Stat()
	second, secondErr := b.Stat()
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// deniedPath returns a path that output shows the sandbox to have refused, or "". The kernel gives no reason itself.
func (l *layout) deniedPath(output []byte) string {
	for _, denial := range []string{"ermission denied", "ead-only file system", "peration not permitted"} {
		at := bytes.Index(output, []byte(denial))
		if at < 0 || l.Level == None || l.ReadOnly {
			continue
		}
		line, _, _ := bytes.Cut(output[bytes.LastIndexByte(output[:at], '\n')+1:], []byte("\n"))
		words := strings.FieldsFunc(string(line), func(r rune) bool { return strings.ContainsRune(" :,()'\"`‘’", r) })
		slices.Reverse(words) // The first path may be the program's own.
		if i := slices.IndexFunc(words, filepath.IsAbs); i >= 0 && !l.mayChange(words[i]) {
			return words[i]
		}
	}
	return ""
}

// Notes say why the sandbox ended or refused something, which no error number can. The
// runner and the helpers append them to one file, and each is shown after the next command to end.

func (l *layout) openNotes() (err error) {
	l.notes, err = os.OpenFile(filepath.Join(l.Scratch, "notes"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

func (l *layout) note(format string, args ...any) {
	_, _ = fmt.Fprintf(l.notes, "seconder: "+format+"\n", args...) // Without its note, a refusal still holds.
}

// newNotes returns the last few notes that have not been shown. A command that was killed also gets those
// that another has been shown since it began, when shown stood at start.
func (b *Box) newNotes(killed bool, start int64) string {
	info, err := b.notes.Stat()
	if err != nil {
		return ""
	}
	if from := b.shown.Swap(info.Size()); !killed {
		start = from
	}
	text, _ := io.ReadAll(io.NewSectionReader(b.notes, max(start, info.Size()-1<<16), max(0, info.Size()-start)))
	var lines []string
	for _, line := range slices.Backward(slices.Collect(strings.Lines(string(text)))) {
		if len(lines) < 4 && strings.HasPrefix(line, "seconder: ") && !slices.Contains(lines, line) {
			lines = slices.Insert(lines, 0, line)
		}
	}
	return strings.Join(lines, "")
}
