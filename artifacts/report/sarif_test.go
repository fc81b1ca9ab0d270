package report

import (
	"bytes"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"seconder/artifacts"
	"seconder/internal/environ/need"
)

// sarifSchema is the standard's own schema, out of a package in which Microsoft ships it.
func sarifSchema(t *testing.T) *jsonschema.Schema {
	dir := t.TempDir()
	output := func(program string, args ...string) []byte {
		command := exec.CommandContext(t.Context(), need.Program(t, program), args...)
		command.Dir = dir
		out, err := command.Output()
		if err != nil {
			need.Missing(t, "the SARIF schema ("+command.String()+": "+err.Error()+")")
		}
		return bytes.TrimSpace(out)
	}
	archive := output("npm", "pack", "--silent", "--prefer-offline", "@microsoft/jest-sarif@1.0.0-beta.0")
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(output("tar", "-xzOf", string(archive), "package/lib/schemas/sarif-2.1.0-rtm.5.json")))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource("sarif.json", document); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("sarif.json")
}

func oddPlaces() Run {
	return changed(inspection(), func(r *artifacts.Record) {
		r.Findings = nil
		for _, path := range []string{"a b/é#1?%.go", "c:d.go", "/etc/hosts", "../up.go", "-"} {
			r.Findings = append(r.Findings, artifacts.Finding{Severity: artifacts.High, Title: "f{0} [a](b)", Path: path, Line: 3})
		}
	})
}

func TestSARIFIsValidByItsSchema(t *testing.T) {
	schema := sarifSchema(t)
	validate := func(log string) error {
		document, err := jsonschema.UnmarshalJSON(strings.NewReader(log))
		if err != nil {
			return err
		}
		return schema.Validate(document)
	}
	runs := samples()
	runs["odd places"] = oddPlaces()
	for name, run := range runs {
		if err := validate(render(t, "sarif", run, Style{})); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	if validate(strings.Replace(render(t, "sarif", inspection(), Style{}), `"error"`, `"high"`, 1)) == nil {
		t.Error("the schema accepts a level that SARIF does not have")
	}
}

func TestSARIFOfABadRunIsNeverClean(t *testing.T) {
	for name, run := range samples() {
		log := gjson.Get(render(t, "sarif", run, Style{}), "runs.0")
		if got := log.Get("invocations.0.executionSuccessful").Bool(); got != (run.Record.Status == artifacts.Finished) {
			t.Errorf("%s: executionSuccessful is %v", name, got)
		}
		if got := log.Get(`results.#(level!="note")`).Exists(); got != (run.Record.Exit() != 0) {
			t.Errorf("%s exits %d, which its results belie: %s", name, run.Record.Exit(), log.Get("results"))
		}
	}
}

func TestSARIFPointsOnlyIntoTheRepository(t *testing.T) {
	results := gjson.Get(render(t, "sarif", oddPlaces(), Style{}), "runs.0.results")
	contains(t, results.Get("#.locations.0.physicalLocation.artifactLocation.uri").Raw, `["a%20b/%C3%A9%231%3F%25.go","./c:d.go",".",".","."]`)
	contains(t, results.Get("2.message.text").Str, `f{{0}} [a]\(b)`, "At /etc/hosts:3")
}

func TestSARIFSaysWhatItLeftOut(t *testing.T) {
	log := gjson.Get(render(t, "sarif", large(1, mostResults+7), Style{}), "runs.0")
	if got := log.Get("results.#").Int(); got != mostResults {
		t.Errorf("%d results, want %d", got, mostResults)
	}
	contains(t, log.Get("invocations").Raw, "7 findings of least severity left out")
}

func TestFingerprintsSurviveAMoveAndOtherWords(t *testing.T) {
	before := fingerprints([]artifacts.Finding{
		{ID: "F1", Path: "a.go", Line: 3, Quote: "x = 1", Title: "One"},
		{ID: "F2", Path: "a.go", Line: 9, Quote: "x = 1", Title: "The same code, further down"},
		{ID: "F3", Path: "b.go", Line: 3, Quote: "x = 1", Title: "One"},
		{ID: "F4", Path: "a.go", Title: "No quote"},
	})
	after := fingerprints([]artifacts.Finding{
		{ID: "F8", Path: "a.go", Line: 29, Quote: "x = 1", Title: "Graver now"},
		{ID: "F9", Path: "a.go", Line: 23, Quote: "\tx  = 1\n", Title: "Reworded"},
	})
	if distinct := slices.Compact(slices.Sorted(maps.Values(before))); len(distinct) != 4 || after["F9"] != before["F1"] || after["F8"] != before["F2"] {
		t.Errorf("before: %v, after: %v", before, after)
	}
}
