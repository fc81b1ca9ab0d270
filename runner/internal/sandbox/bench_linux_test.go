package sandbox

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

func BenchmarkProbeAndStart(b *testing.B) {
	const rounds, target = 50, 30 * time.Millisecond
	spec := Spec{Checkout: b.TempDir(), Repository: b.TempDir(), Scratch: filepath.Join(b.TempDir(), "scratch"), Env: os.Environ()}
	var total time.Duration
	for range rounds {
		start := time.Now()
		var err error
		if spec.Level, err = Choose(b.Context(), "", spec.Env); err != nil {
			b.Fatal(err)
		}
		box, err := Start(b.Context(), spec)
		if err != nil {
			b.Fatal(err)
		}
		total += time.Since(start)
		_ = box.Close()
	}
	if b.ReportMetric(float64(total/rounds)/1e6, "ms/set-up"); total/rounds > target {
		b.Errorf("probing and setting up the sandbox takes %s, and the target is %s", total/rounds, target)
	}
}
