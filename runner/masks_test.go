package runner

import (
	"bytes"
	"testing"

	"seconder/artifacts"
	"seconder/internal/environ"
	"seconder/internal/secret"
)

func TestARoundIsStoredWithoutTheSecretsInItsCommands(t *testing.T) {
	const key = "made-up-key"
	proof := &artifacts.Proof{Command: "KEY=" + key + " make"}
	built := artifacts.Candidate{Proof: proof, Error: key}
	round := artifacts.Round{Error: key, Proof: proof, Candidate: &built, Candidates: []artifacts.Candidate{built}}
	masked := maskRound(round, secret.NewMasker(environ.Vars{"HOME=" + t.TempDir(), "A_API_KEY=" + key}))
	if stored := artifacts.Printable(masked); bytes.Contains(stored, []byte(key)) {
		t.Errorf("got %s", stored)
	}
	if bytes.Contains(artifacts.Printable(round), []byte(secret.MaskPrefix)) {
		t.Error("the round that is still at work was changed")
	}
}
