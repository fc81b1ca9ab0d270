package repo

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// largeWorld has this many committed files, ten to a folder, and a small uncommitted change.
func largeWorld(b *testing.B, count int) *world {
	w := newWorld(b, "echo '*.log' >.gitignore; echo A=1 >.env; seq 9 >a.txt")
	files := map[string][]byte{}
	for i := range count {
		files[fmt.Sprintf("pkg%d/part%d/file%d.go", i/500, i/10, i)] = []byte(strings.Repeat(fmt.Sprintf("// line of file %d\n", i), 50))
	}
	w.check(writeFiles(w.top, files))
	// The index must be newer than the files, as it is in a repository in use.
	w.sh("sleep 1; commit; git gc -q; echo edit >>pkg0/part0/file0.go; echo n >new.go")
	return w
}

func BenchmarkRepository(b *testing.B) {
	for _, count := range []int{5_000, 15_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := largeWorld(b, count)
			w.build("echo built | tee -a a.txt >built.go", "modified a.txt, added built.go")
			step := func(name string, run func(s *Snapshot)) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						s := w.snapshot()
						run(s)
						w.check(s.Close())
					}
				})
			}
			step("snapshot", func(*Snapshot) {})
			step("review", func(s *Snapshot) { w.check(w.checkout(s, CheckoutOptions{ReadOnly: true}).Release()) })
			step("inspect", func(s *Snapshot) { w.diff(s, s.Head, s.Tree) })
			build := func(content []byte) func(*Snapshot) {
				return func(s *Snapshot) {
					c := w.checkout(s, CheckoutOptions{})
					w.check(os.WriteFile(filepath.Join(c.Work, "a.txt"), content, 0o644))
					_, err := s.SavePatch(b.Context(), w.collect(c), w.patch)
					w.check(cmp.Or(err, c.Verify(b.Context()), c.Release()))
				}
			}
			apply := func(b *testing.B) {
				for b.Loop() {
					_, err := w.open().Apply(b.Context(), w.patch, false)
					w.check(err)
					b.StopTimer()
					w.undo()
					b.StartTimer()
				}
			}
			step("build", build([]byte("small\n")))
			b.Run("apply", apply)
			var large []byte
			for i := 0; len(large) < 10<<20; i++ {
				large = fmt.Appendf(large, "line %d of a large change\n", i)
			}
			step("build-10MB", build(large))
			b.Run("apply-10MB", apply)
		})
	}
}
