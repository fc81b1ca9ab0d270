package artifacts

// Candidate is a builder's patch, with what is known about it.
type Candidate struct {
	Report      string     `json:"report"`            // the builder's own words
	Tree        string     `json:"tree"`              // the user's files with the patch: what the proof tested
	Patch       string     `json:"patch,omitempty"`   // a path from the run's folder; "" if no file changed
	Files       []string   `json:"files,omitempty"`   // what the patch changes
	Changes     []FileStat `json:"changes,omitempty"` // what it does to each of the Files
	Limitations []string   `json:"limitations,omitempty"`
	Proof       *Proof     `json:"proof,omitempty"`
}

// Proof is the user's command, run by the runner on the patch.
type Proof struct {
	Command string `json:"command"`
	Exit    int    `json:"exit"`
}

// Failed reports whether there is a proof, and it did not pass.
func (p *Proof) Failed() bool { return p != nil && p.Exit != 0 }
