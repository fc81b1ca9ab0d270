package steps

import (
	"testing"

	"seconder/artifacts"
)

// The findings are model-written and model-labelled. Each group is one fault, and the groups of a case share a line.
func TestOneFaultIsOneFindingAndTwoOnALineStayTwo(t *testing.T) {
	type said struct{ title, evidence string }
	for quote, faults := range map[string][][]said{
		"return total / len(items)": {
			{
				{"Division by zero when items is empty", "An empty list makes len(items) zero, and the division panics."},
				{"Average divides by zero on an empty slice", "Calling it with no items divides by zero and crashes."},
				{"Empty input causes a divide-by-zero panic", "With an empty slice the length is zero, so the function panics."},
			},
			{
				{"Integer division truncates the average", "Both operands are integers, so 3 and 4 give 3 rather than 3.5."},
				{"The mean is truncated to an integer", "The integer division drops the fraction of the result."},
			},
		},
		`db.Query("SELECT * FROM users WHERE name = '" + name + "'")`: {
			{
				{"SQL injection through name", "The name is concatenated into the SQL, so an attacker can run any statement."},
				{"Unescaped input allows SQL injection", "A quote in the input ends the string, and the rest runs as SQL."},
			},
			{
				{"The rows are never closed", "Each call leaks a connection until the pool is exhausted."},
				{"Connection leak: rows not closed", "Without Close the connection is not returned to the pool."},
			},
			{{"The error of Query is dropped", "A database that is down gives nil rows, and the loop panics."}},
		},
		"s.items[key] = user": {
			{{"Missing nil check on user", ""}},
			{{"Missing permission check on user", ""}},
			{{"Data race on the map", ""}, {"Unlocked map write is a data race", ""}},
			{{"The map is nil at first", ""}},
			{{"Entries never expire", "It goes wrong in production every day."}},
			{{"Entries are shared between tenants", "It goes wrong in production every day."}},
		},
	} {
		for i, fault := range faults {
			for j, other := range faults {
				for _, x := range fault {
					for _, y := range other {
						a := artifacts.Finding{Path: "a.go", Line: 7, Quote: quote, Title: x.title, Evidence: x.evidence}
						b := artifacts.Finding{Path: "a.go", Line: 8, Quote: quote, Title: y.title, Evidence: y.evidence}
						if got := sameFault(a, b); got != (i == j) {
							t.Errorf("%q and %q are one fault: %v", x.title, y.title, got)
						}
						if b.Line = 40; sameFault(a, b) {
							t.Errorf("%q is the same fault 33 lines away", x.title)
						}
					}
				}
			}
		}
	}
}
