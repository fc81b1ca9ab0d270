package runner

import (
	"strings"
	"testing"
)

func TestAPlanReadsTheSameHoweverItWasSaved(t *testing.T) {
	hashes := map[string]bool{}
	for _, saved := range []string{"é\nb\n", "\ufeffé\r\nb\r\n", "\xff\xfe\xe9\x00\r\x00\n\x00b\x00\n\x00"} {
		plan, err := NewPlan("plan", strings.NewReader(saved))
		if err != nil || plan.Text() != "é\nb\n" {
			t.Errorf("%q reads as %q, %v", saved, plan.Text(), err)
		}
		hashes[plan.SHA256()] = true
	}
	if len(hashes) != 3 {
		t.Error("an approval must hold to the exact bytes")
	}
	for _, saved := range []string{"", "\ufeff \r\n", "PK\x03\x04\x00"} {
		if _, err := NewPlan("plan", strings.NewReader(saved)); err == nil {
			t.Errorf("%q was taken for a plan", saved)
		}
	}
}
