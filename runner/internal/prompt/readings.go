package prompt

// Reading is the question that one of several independent readers of a subject is given.
type Reading struct{ Name, Question string }

// Readings returns those of a deep review.
func Readings() []Reading {
	return []Reading{
		{"callers and contracts", "Does everything that depends on the changed code still get what it expects? Find every caller, implementer and reader of " +
			"what changes: signatures, return values, defaults, units, order, stored and wire formats, public interfaces. Check the calls that the new code makes " +
			"against what those functions really do."},
		{"errors, resources and concurrency", "What happens when something fails, is empty, or comes twice? Follow every error, early return and boundary value. " +
			"Look for what is opened and not released, state left half changed, retries that repeat an effect, and data that two threads, processes or requests reach at once."},
		{"security and data", "What can an untrusted caller or input do here, and what data can be lost or exposed? Follow outside input to queries, commands, paths, " +
			"pages and logs. Check who is allowed to do what, how secrets are handled, and what migrations, overwrites and deletions do to data that exists."},
		{"tests, plan and rules", "Does it do what it is meant to, and would the tests notice if it did not? Hold it to the plan, the commit messages, its own comments and " +
			"the team's rules, point by point. Look for tests that were weakened, cannot fail, or miss the behaviour that changed."},
	}
}
