package rules

// ownRules keep an agent from overruling seconder itself.
var ownRules = []rule{{
	id: "overrule", roles: general, asks: true,
	reason:  "this overrules a finding or deletes a run with its patch, which is for the user to decide; fix the finding, or answer it with seconder reply",
	forms:   []form{"seconder: dismiss drop"},
	match:   []string{"seconder dismiss last F1 --why 'not a fault'", "seconder --artifacts /tmp/a drop last", "~/go/bin/seconder drop a b"},
	noMatch: []string{"seconder show last", "seconder reply last drop", "seconder dismiss --help"},
}}
