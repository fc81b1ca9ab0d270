package artifacts

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func stored(t *testing.T, store Store, repository string, round Round) Folder {
	t.Helper()
	folder := must(store.Create(""))
	round.Number, round.Candidate = 1, &Candidate{Patch: "round-1/" + PatchFile}
	history := History{Header: Header{ID: folder.ID(), Repository: repository, Folder: folder}, Rounds: []Round{round}}
	if err := history.Save(); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestARunIsRunningOnlyWhileItIsLocked(t *testing.T) {
	folder := stored(t, Store(t.TempDir()), "", Round{Status: Running})
	unlock := must(folder.Lock(t.Context(), time.Second))
	if got := must(folder.Record()); got.Status != Running {
		t.Errorf("a locked run is %s", got.Status)
	}
	if _, err := folder.Lock(t.Context(), 20*time.Millisecond); err == nil {
		t.Error("a run was locked twice")
	}
	unlock()
	if got := must(folder.Record()); got.Status != Failed || got.Exit() != 3 {
		t.Errorf("a run that nobody holds is %s, with exit %d", got.Status, got.Exit())
	}
}

func TestAMovedStoreStillOpens(t *testing.T) {
	before, after := filepath.Join(t.TempDir(), "a"), Store(filepath.Join(t.TempDir(), "b"))
	id := stored(t, Store(before), "", Round{Status: Finished}).ID()
	if err := os.Rename(before, string(after)); err != nil {
		t.Fatal(err)
	}
	folder := must(after.Find(id[:3]))
	for _, record := range []*Record{must(folder.Record()), must(folder.History()).Record()} {
		if want := folder.Round(1).Path(PatchFile); record.Patch != want {
			t.Errorf("the patch is %s, want %s", record.Patch, want)
		}
	}
}

func TestListShowsWhatItCannotRead(t *testing.T) {
	store := Store(t.TempDir())
	stored(t, store, "/other", Round{})
	newest := stored(t, store, "/here", Round{Asked: time.Now().Add(time.Hour)})
	for _, record := range []string{"{", fmt.Sprintf(`{"format": %d}`, Format+1)} {
		if err := stored(t, store, "/here", Round{}).Write(RecordFile, []byte(record)); err != nil {
			t.Fatal(err)
		}
	}
	entries := must(store.Entries("/here"))
	if len(entries) != 3 || entries[0].ID != newest.ID() || entries[1].Unreadable == nil || entries[2].Unreadable == nil {
		t.Fatalf("listed %+v", entries)
	}
	if errors := Records(entries)[1].Error + Records(entries)[2].Error; !strings.Contains(errors, "upgrade") || !strings.Contains(errors, "damaged") {
		t.Errorf("the errors are %q", errors)
	}
}

// The Record is derived from the migrated History, so it is whole only if that is.
func TestARunOfFormat1IsMigratedWhole(t *testing.T) {
	store := Store(t.TempDir())
	if err := os.CopyFS(string(store), os.DirFS("../testdata/stored/format-1")); err != nil {
		t.Fatal(err)
	}
	for _, id := range must(store.ids()) {
		folder := store.Folder(id)
		want := must(folder.Record())
		want.Format = Format
		if err := must(folder.History()).Save(); err != nil {
			t.Fatal(err)
		}
		if got := must(folder.History()).Record(); !bytes.Equal(got.JSON(), want.JSON()) {
			t.Errorf("got %s\nwant %s", got.JSON(), want.JSON())
		}
	}
}

// Format 1 lost a build's proof when a reply failed to start, and kept the findings of the latest round alone.
func TestTheRoundsOfFormat1KeepTheirResults(t *testing.T) {
	proof, folder := &Proof{Command: "true"}, Folder("/runs/1")
	record := fromFormat1(&Record{
		Format: 1, Role: Builder, Round: 3, Status: Failed, Cause: BadInput, Artifacts: string(folder),
		Patch: folder.Round(2).Path(PatchFile), Files: []string{"a"}, BuiltTree: "two", Applied: true,
		Assessment: Assessment{Verdict: Verdict{Findings: []Finding{{ID: "F1", Severity: High, State: Resolved}}}},
		Rounds: []RoundSummary{
			{Round: 1, Status: Finished, Verdict: Revise, Open: 1, BuiltTree: "one", Proof: proof},
			{Round: 2, Status: Finished, Verdict: Approved, BuiltTree: "two", Proof: proof},
			{Round: 3, Status: Failed, BuiltTree: "two"},
		},
	}).Record()
	if record.Exit() != 0 || record.Round != 2 || !record.Applied || record.Proof != proof || len(record.Findings) != 1 || record.LatestCommand().Exit() != 2 {
		t.Errorf("the record is %s", record.JSON())
	}
	if first := record.Rounds[0]; first.Verdict != Revise || first.Open != 1 || first.BuiltTree != "one" {
		t.Errorf("the first round is %+v", first)
	}
}

func TestTheTimelineLeavesAHalfWrittenLine(t *testing.T) {
	folder := Folder(t.TempDir())
	log := must(os.Create(folder.Path(TimelineFile)))
	defer log.Close()
	must(log.WriteString(`{"text": "one"}` + "\n" + `{"text": "t`))
	first, next := folder.Timeline(0)
	must(log.WriteString(`wo"}` + "\n"))
	second, _ := folder.Timeline(next)
	if len(first) != 1 || len(second) != 1 || second[0].Text != "two" {
		t.Errorf("read %v, then %v", first, second)
	}
}
