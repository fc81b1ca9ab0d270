package runner

import (
	"fmt"
	"slices"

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
	proof := func(p *artifacts.Proof) *artifacts.Proof {
		if p != nil {
			p = new(*p)
			p.Command = m.Text(p.Command)
		}
		return p
	}
	candidate := func(c artifacts.Candidate) artifacts.Candidate {
		c.Error, c.Proof = m.Text(c.Error), proof(c.Proof)
		return c
	}
	round.Error, round.Proof, round.Candidates = m.Text(round.Error), proof(round.Proof), slices.Clone(round.Candidates)
	for i, c := range round.Candidates {
		round.Candidates[i] = candidate(c)
	}
	if round.Candidate != nil {
		round.Candidate = new(candidate(*round.Candidate))
	}
	return round
}
