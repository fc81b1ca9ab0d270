package runner

import (
	"slices"

	"seconder/artifacts"
)

// attempt is what came of one builder in a round.
type attempt struct {
	model      string
	candidate  *artifacts.Candidate // nil if it failed before it changed a file
	assessment *artifacts.Assessment
	err        error
}

// summary is the attempt as it is stored.
func (a attempt) summary() artifacts.Candidate {
	c := artifacts.Candidate{Model: a.model}
	if a.candidate != nil {
		c = *a.candidate
	}
	if a.err != nil {
		c.Error = a.err.Error()
	} else if a.assessment != nil {
		c.Verdict = a.assessment.Word
	}
	return c
}

// rank orders attempts by the evidence for them, the best first.
func (a attempt) rank() []int {
	c := a.summary()
	record, proof := c.Record(""), c.Proof
	var rank []int
	for _, merit := range []bool{
		record.Exit() == 0, a.err == nil, len(c.Files) > 0, record.Shortfall() == "", proof != nil && !proof.Failed() && !proof.TestsChanged(),
		proof != nil && !proof.Failed() && *proof.WithoutChange != 0, c.Verdict == artifacts.Approved, c.Verdict == artifacts.Revise,
	} {
		if merit {
			rank = append(rank, 0)
		} else {
			rank = append(rank, 1)
		}
	}
	return append(rank, c.Lines())
}

// choose gives a round the results of its best attempt, and returns that one's error.
func choose(round *artifacts.Round, attempts []attempt) error {
	best := slices.MinFunc(attempts, func(a, b attempt) int { return slices.Compare(a.rank(), b.rank()) })
	if best.candidate == nil {
		return best.err
	}
	round.Model, round.Candidate, round.Assessment, round.Candidates = best.model, new(best.summary()), best.assessment, nil
	if len(attempts) > 1 {
		for _, a := range attempts {
			round.Candidates = append(round.Candidates, a.summary())
		}
	}
	return best.err
}
