package sandbox

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Notes say why the sandbox ended or refused something, which no error number can. The
// runner and the helpers append them to one file, and each is shown after the next command to end.

func (l *layout) openNotes() (err error) {
	l.notes, err = os.OpenFile(filepath.Join(l.Scratch, "notes"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	return err
}

func (l *layout) note(format string, args ...any) {
	_, _ = fmt.Fprintf(l.notes, "seconder: "+format+"\n", args...) // Without its note, a refusal still holds.
}

// explainDenial notes what to do instead, if output shows that the kernel refused a path. It gives no reason itself.
func (l *layout) explainDenial(output []byte) {
	for _, denial := range []string{"ermission denied", "ead-only file system", "peration not permitted"} {
		at := bytes.Index(output, []byte(denial))
		if at < 0 || l.Level == None || l.ReadOnly {
			continue
		}
		line, _, _ := bytes.Cut(output[bytes.LastIndexByte(output[:at], '\n')+1:], []byte("\n"))
		words := strings.FieldsFunc(string(line), func(r rune) bool { return strings.ContainsRune(" :,()'\"`‘’", r) })
		for _, path := range slices.Backward(words) { // The first may be the program's own.
			if !filepath.IsAbs(path) {
				continue
			}
			if !l.mayChange(path) {
				l.note("%.200q is outside what commands may change. Work in the working folder, and keep scratch files in $TMPDIR, which is %s.", path, l.Temp)
			}
			break
		}
	}
}

// showNotes writes the last few notes that have not been shown. A command that was killed also gets those
// that another has been shown since it began, when shown stood at start.
func (b *Box) showNotes(to io.Writer, killed bool, start int64) {
	info, err := b.layout.notes.Stat()
	if err != nil {
		return
	}
	if from := b.shown.Swap(info.Size()); !killed {
		start = from
	}
	text, _ := io.ReadAll(io.NewSectionReader(b.layout.notes, max(start, info.Size()-1<<16), max(0, info.Size()-start)))
	var lines []string
	for _, line := range slices.Backward(slices.Collect(strings.Lines(string(text)))) {
		if len(lines) < 4 && strings.HasPrefix(line, "seconder: ") && !slices.Contains(lines, line) {
			lines = slices.Insert(lines, 0, line)
		}
	}
	if lines != nil {
		_, _ = io.WriteString(to, b.masker.Text("\n"+strings.Join(lines, "")))
	}
}
