package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

func BenchmarkProbeAndStart(b *testing.B) {
	const rounds, target = 50, 30 * time.Millisecond
	spec := Spec{Checkout: b.TempDir(), Repository: b.TempDir(), Scratch: filepath.Join(b.TempDir(), "scratch"), Env: os.Environ()}
	var times []time.Duration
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
		times = append(times, time.Since(start))
		_ = box.Close()
	}
	median := slices.Sorted(slices.Values(times))[rounds/2]
	if b.ReportMetric(median.Seconds()*1000, "ms/set-up"); median > target {
		b.Errorf("probing and setting up the sandbox takes %s, and the target is %s", median, target)
	}
}
