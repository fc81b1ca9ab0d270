// Package rules holds what each role may run, as tables. Start with
// Scope.Decide, or with Scope.Review for a reviewer.
//
// A builder's and a general agent's rules list what is denied, so they stop
// mistakes and say what to do instead; only a sandbox holds a program that
// sets out to get past them. A reviewer's rules list what is allowed.
package rules

import (
	"seconder/gate/shell"
	"seconder/internal/environ"
	"seconder/internal/secret"
)

// Role names a set of rules.
type Role string

// The roles. Strict has no tables here: every command is denied to it.
const (
	Builder  Role = "builder"
	Reviewer Role = "reviewer"
	General  Role = "general"
	Strict   Role = "strict"
)

// Effect is what a Decision means for a command. The greater is the stricter.
type Effect int

// The effects.
const (
	Allow Effect = iota
	Ask
	Deny
)

// String returns ALLOW, ASK or DENY.
func (e Effect) String() string { return [...]string{"ALLOW", "ASK", "DENY"}[e] }

// A Decision is an effect, the rule that gave it, and a reason for the model.
type Decision struct {
	Effect Effect
	Rule   string
	Reason string
}

// Unresolved is the Rule of an Ask about a word that only running the line
// would reveal. A policy gives it the outcome of a dynamic script.
const Unresolved = "unresolved"

// A Scope is a role in a place.
type Scope struct {
	Role     Role
	Place    shell.Place
	Loopback bool // the network is private, so requests to this machine are allowed
	Reach    Reach
	Exempt   secret.Exempt
	InRun    bool         // the checkout is a copy, so its policy files are not those in force
	Env      environ.Vars // the gate's own, which says where its files are
}

// Reach is what the user has let a builder reach with --network. The sandbox holds it to that.
type Reach struct {
	Installs bool     // the registries, and so package managers may install the project's dependencies
	Hosts    []string // as host:port
}
