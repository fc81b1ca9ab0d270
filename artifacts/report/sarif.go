package report

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"seconder/artifacts"
)

// GitHub's code scanning shows no more results than this.
const mostResults = 5000

// The part of SARIF 2.1.0 that the view uses.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver struct {
				Name  string      `json:"name"`
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifRule struct {
		ID          string    `json:"id"`
		Description sarifText `json:"shortDescription"`
	}
	sarifInvocation struct {
		Successful    bool          `json:"executionSuccessful"`
		ExitCode      int           `json:"exitCode"`
		Meaning       string        `json:"exitCodeDescription"`
		Notifications []sarifNotice `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotice struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		Rule string `json:"ruleId"`
		sarifNotice
		Locations    [1]sarifLocation `json:"locations"`
		Fingerprints struct {
			Own string `json:"seconder/v1"`
		} `json:"partialFingerprints"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region,omitzero"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

func sarifView(r *artifacts.Record) string {
	head, all := outcomeOf(r.Headline()), findingsOf(r)
	call := sarifInvocation{Successful: r.Status == artifacts.Finished, ExitCode: r.Exit(), Meaning: head.text}
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver.Name = "seconder"
	run.Tool.Driver.Rules = []sarifRule{
		{"finding", sarifText{"A model found something wrong"}},
		{"outcome", sarifText{"The run did not end in an approval"}},
	}

	failure := notice("error", head.text+": "+synopsis(r))
	if !call.Successful {
		call.Notifications = append(call.Notifications, failure)
	}
	// Most readers look at the results alone, and take none for a clean bill.
	if head.tone != good && (head.tone != warn || len(all.groups) == 0) {
		run.Results = append(run.Results, result("outcome", failure, place{}, "outcome"))
	}
	prints := fingerprints(all.standing)
	for _, f := range all.standing {
		text := fmt.Sprintf("%s (%s)\n%s", f.Title, all.label(f), explanation(f))
		run.Results = append(run.Results, result("finding", notice(gradeOf(f.Severity).sarif, text), placeOf(f), prints[f.ID]))
	}
	for _, f := range all.closed {
		if f.Dismissal != nil { // As a result it would open an alert: GitHub ignores suppressions.
			call.Notifications = append(call.Notifications, notice("note", "Dismissed: "+dotted(f.ID, placeOf(f).String(), f.Title, dismissal(f))))
		}
	}
	if left := len(run.Results) - mostResults; left > 0 {
		run.Results = run.Results[:mostResults]
		call.Notifications = append(call.Notifications, notice("warning", Count(left, "finding")+" of least severity left out; --format json has all"))
	}
	if head.tone == good && r.Proof != nil { // Otherwise the result says it.
		call.Notifications = append(call.Notifications, notice("note", synopsis(r)))
	}
	for _, limitation := range r.Limitations {
		call.Notifications = append(call.Notifications, notice("note", "Limitation: "+limitation))
	}

	run.Invocations = []sarifInvocation{call}
	return string(artifacts.Printable(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}}))
}

// notice keeps text plain: in a SARIF message "{0}" is a placeholder and "[a](b)" a link.
func notice(level, text string) sarifNotice {
	literal := strings.NewReplacer("{", "{{", "}", "}}", "](", `]\(`)
	return sarifNotice{level, sarifText{literal.Replace(shorten(Plain(text), longestMessage))}}
}

// result puts what has no place in the repository at its top: GitHub refuses a whole log for one result without a location.
func result(rule string, message sarifNotice, at place, fingerprint string) sarifResult {
	if !at.local() {
		at = place{path: "."}
	}
	r := sarifResult{Rule: rule, sarifNotice: message}
	r.Locations[0].Physical.Artifact.URI = (&url.URL{Path: at.path}).String()
	r.Locations[0].Physical.Region.StartLine = at.line
	r.Fingerprints.Own = fingerprint
	return r
}

// fingerprints names each finding, by id, for its file and its quote, or else its title. Those that share both are numbered from the top.
func fingerprints(findings []artifacts.Finding) map[string]string {
	prints, seen := map[string]string{}, map[[sha256.Size]byte]int{}
	for _, f := range slices.SortedStableFunc(slices.Values(findings), func(a, b artifacts.Finding) int { return cmp.Compare(a.Line, b.Line) }) {
		sum := sha256.Sum256([]byte(f.Path + "\x00" + strings.Join(strings.Fields(cmp.Or(f.Quote, f.Title)), " ")))
		seen[sum]++
		prints[f.ID] = fmt.Sprintf("%x:%d", sum[:8], seen[sum])
	}
	return prints
}
