package eval

import (
	"testing"

	"seconder/artifacts"
	"seconder/runner"
)

func TestABlockedInspectionWithNoSummaryGivesItsLimitation(t *testing.T) {
	var record artifacts.Record
	record.Word, record.Limitations, record.Coverage = artifacts.Blocked, []string{"No context."}, &artifacts.Coverage{}
	if got := shortfall(runner.Bug{}, &record, false); got != `BLOCKED: "No context."` {
		t.Error(got)
	}
}
