// Package steps has the things that a round can do: Review, Build, Prove and Reproduce.
// Each takes a Subject and returns a value. None sees the Record, and none asks
// which role it serves.
package steps

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"seconder/internal/secret"
	"seconder/runner/internal/agent"
	"seconder/runner/internal/repo"
	"seconder/runner/internal/workspace"
)

// Env is the services that a step may use.
type Env struct {
	Log        *agent.Log
	Agents     *agent.Driver
	Workspaces *workspace.Pool
	Deadline   *Deadline
	Snapshot   *repo.Snapshot // reads and stores the trees of every Subject
}

// Subject is what a step works on: a tree, with a plan for it or the changes that led to it from a base.
type Subject struct {
	Base, Tree string // git ids; of a build, Base is the user's files and Tree has the work so far
	Changes    []repo.Change
	Plan       *Plan
}

// toRun returns the Subject as a Workspace is made of it. Only a set-up command, which has the network, needs to begin at the base.
func (s Subject) toRun(setup string) Subject {
	if setup == "" {
		s.Base = s.Tree
	}
	return s
}

// texts returns what a model is shown of the Subject.
func (s Subject) texts() []string {
	texts := []string{s.Plan.Text()}
	for _, change := range s.Changes {
		texts = append(texts, change.Diff, change.Wide)
	}
	return texts
}

// Plan is what is to be reviewed or built.
type Plan struct {
	Name  string `json:"name"`           // as the user gave it
	Path  string `json:"path,omitempty"` // where a later round reads it again; "" for stdin or a task
	Bytes []byte `json:"bytes"`
	Sum   string `json:"sha256,omitempty"` // of the user's bytes, if Bytes has masks
}

// Masked returns the plan with masks for its secrets.
func (p *Plan) Masked(m *secret.Masker) *Plan {
	if text := p.Text(); m.Text(text) != text {
		return &Plan{p.Name, p.Path, []byte(m.Text(text)), p.SHA256()}
	}
	return p
}

// Text is the plan as a model gets it, or "" if there is none.
func (p *Plan) Text() string {
	if p == nil {
		return ""
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), p.Bytes) // It replaces what it cannot decode.
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// SHA256 is the hash of the plan's exact bytes, or "" if there is none.
func (p *Plan) SHA256() string {
	if p == nil {
		return ""
	}
	return cmp.Or(p.Sum, fmt.Sprintf("%x", sha256.Sum256(p.Bytes)))
}
