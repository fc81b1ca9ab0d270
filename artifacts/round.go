package artifacts

import "time"

// Status says how far a round got.
type Status string

// The statuses. Failed and Violation come with an Error.
const (
	Running   Status = "running"
	Finished  Status = "finished"
	Failed    Status = "failed"
	Violation Status = "violation"
)

// Cause marks a failure that came before any model was called.
type Cause string

// The causes.
const (
	BadInput   Cause = "input"
	Conflict   Cause = "conflict"
	NoApproval Cause = "approval"
)

// Round is one turn of a run: what was asked, and what each step returned.
// Once it has ended, it never changes.
type Round struct {
	Number  int       `json:"number"`
	Message string    `json:"message,omitempty"` // the user's reply that began it
	Asked   time.Time `json:"asked"`             // when the user gave the command that it belongs to
	Ended   time.Time `json:"ended,omitzero"`

	Status Status `json:"status"`
	Error  string `json:"error,omitempty"`
	Cause  Cause  `json:"cause,omitempty"`
	Lost   bool   `json:"lost,omitempty"` // the disk was full, so a model may have answered unheard

	Subject       Subject `json:"about"`
	Model         string  `json:"model"` // several are joined with ", "
	Containment   string  `json:"containment,omitempty"`
	ProfileSHA256 string  `json:"profile_sha256,omitempty"`

	Checkout   string      `json:"checkout,omitempty"`   // holds the builder's files until they are in a patch
	Candidate  *Candidate  `json:"candidate,omitempty"`  // the chosen one
	Candidates []Candidate `json:"candidates,omitempty"` // all, if several models built
	Proof      *Proof      `json:"proof,omitempty"`      // of an inspection
	Assessment *Assessment `json:"assessment,omitempty"`

	Open     int   `json:"open"` // how many findings were open when it ended
	Usage    Usage `json:"usage"`
	Refusals int   `json:"refusals"`

	Fallbacks []Fallback `json:"fallbacks,omitempty"`
}

// Subject names what a round is about. Its result is bound to these hashes.
type Subject struct {
	Title      string   `json:"subject"` // one line: the plan's name, the task or the range inspected
	PlanSHA256 string   `json:"plan_sha256,omitempty"`
	Branch     string   `json:"branch,omitempty"` // of Head, if it was named by one
	Commit     string   `json:"commit,omitempty"` // Head, if the change ends there and not at the index or the files
	Head       string   `json:"head,omitempty"`
	Tree       string   `json:"tree,omitempty"`     // the snapshot
	Base       string   `json:"base,omitempty"`     // the commit that an inspection compared it with
	Paths      []string `json:"paths,omitempty"`    // set if an inspection was limited to these
	Approval   string   `json:"approval,omitempty"` // the run that approved the plan of a build
}

// Fallback says that one model took over from another, whose provider was unavailable.
type Fallback struct {
	Round int    `json:"round"`
	Agent string `json:"agent"` // such as "builder"
	From  string `json:"from"`
	To    string `json:"to"`
	Cause string `json:"cause"`
	Error string `json:"error"`
}

// Usage is what the provider reported. Cost is in US dollars.
type Usage struct {
	Steps  int     `json:"steps"`
	Tokens int     `json:"tokens"`
	Cost   float64 `json:"cost"`
}

// Plus returns the sum of two usages.
func (u Usage) Plus(v Usage) Usage {
	return Usage{u.Steps + v.Steps, u.Tokens + v.Tokens, u.Cost + v.Cost}
}
