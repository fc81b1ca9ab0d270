package runner

import (
	"fmt"

	"seconder/artifacts"
	"seconder/internal/secret"
)

// masked returns the Job with masks for the secrets in all that the user typed.
func (job Job) masked(m *secret.Masker) Job {
	job.Plan, job.Message = job.Plan.Masked(m), m.Text(job.Message)
	for _, flag := range []**string{&job.Flags.Focus, &job.Flags.Setup, &job.Flags.Proof} {
		if *flag != nil {
			*flag = new(m.Text(**flag))
		}
	}
	return job
}

// maskSecrets masks what the user typed, once the providers' keys are known. The commands
// that will run keep their secrets, which those of an earlier round must get back.
func (in input) maskSecrets() (input, error) {
	m := in.repository.Masker
	in.job, in.settings.Focus = in.job.masked(m), m.Text(in.settings.Focus)
	for flag, command := range map[string]*string{"setup": &in.settings.Setup, "proof": &in.settings.Proof} {
		if *command, _ = m.Restore(secret.None, *command); in.job.Reply != "" && secret.HasMask(*command) {
			return in, fmt.Errorf("this run's --%s held a secret, which was not stored; give --%[1]s again", flag)
		}
	}
	return in, nil
}

// maskRound masks the texts of a round that come from neither a model nor the Job.
func maskRound(round artifacts.Round, m *secret.Masker) artifacts.Round {
	round.Error = m.Text(round.Error)
	if round.Candidate != nil && round.Candidate.Proof != nil {
		candidate, proof := *round.Candidate, *round.Candidate.Proof
		proof.Command, candidate.Proof, round.Candidate = m.Text(proof.Command), &proof, &candidate
	}
	if round.Proof != nil {
		round.Proof = &artifacts.Proof{Command: m.Text(round.Proof.Command), Exit: round.Proof.Exit}
	}
	return round
}
