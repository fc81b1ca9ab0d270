package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// redirected runs a statement with its redirects, and then lists them.
func (w *walker) redirected(s *syntax.Stmt) {
	if len(s.Redirs) == 0 {
		w.command(s.Cmd)
		return
	}
	defer w.restore(w.frame)
	c := Command{Dir: w.dir(), Source: w.textOf(s), Remote: w.remote}
	for _, r := range s.Redirs {
		c.Accesses = append(c.Accesses, w.redirect(r)...)
	}
	out := w.capture(func() { w.command(s.Cmd) })
	if s.Cmd == nil && w.stdin.file != "" { // $(<file)
		out = w.stdin
	}
	if slices.ContainsFunc(c.Accesses, func(a Access) bool { return a.Stdout }) {
		c.Output = out.String()
	} else {
		w.print(out)
	}
	c.Accesses = slices.DeleteFunc(c.Accesses, func(a Access) bool { return a.Target == "/dev/null" })
	if len(c.Accesses) > 0 {
		w.list(c)
	}
}

// redirect connects stdin as r says, and returns what r opens.
func (w *walker) redirect(r *syntax.Redirect) []Access {
	if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc {
		w.stdin = textStream(w.hereDocument(r))
		return nil
	}
	if r.Op == syntax.WordHdoc {
		w.stdin = textStream(w.value(r.Word) + "\n")
		return nil
	}
	var accesses []Access
	for _, target := range w.fields([]*syntax.Word{r.Word}) {
		stdout := r.N == nil || r.N.Value == "1"
		switch {
		case strings.HasPrefix(target, "/dev/tcp/") || strings.HasPrefix(target, "/dev/udp/"):
			accesses = append(accesses, Access{Mode: Connect, Target: target[len("/dev/tcp/"):]})
		case r.Op == syntax.DplIn || r.Op == syntax.DplOut && strings.Trim(target, "0123456789-") == "":
		case r.Op == syntax.RdrIn:
			w.stdin = w.open(target)
			accesses = append(accesses, Access{Mode: Read, Target: target})
		case r.Op == syntax.RdrInOut:
			accesses = append(accesses, Access{Mode: Read, Target: target}, Access{Mode: Write, Target: target})
		case r.Op == syntax.AppOut || r.Op == syntax.AppAll:
			accesses = append(accesses, Access{Append, target, stdout})
		default:
			accesses = append(accesses, Access{Write, target, stdout})
		}
	}
	return accesses
}

func (w *walker) hereDocument(r *syntax.Redirect) string {
	if r.Hdoc == nil {
		return ""
	}
	var text string
	if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
		text = strings.ReplaceAll(r.Hdoc.Lit(), standIn, Unknown)
	} else {
		e := expansion{walker: w, whole: true}
		e.parts(r.Hdoc.Parts, inHereDocument)
		text = e.current.String()
	}
	if r.Op == syntax.Hdoc {
		return text
	}
	var stripped strings.Builder
	for line := range strings.Lines(text) {
		stripped.WriteString(strings.TrimLeft(line, "\t"))
	}
	return stripped.String()
}
