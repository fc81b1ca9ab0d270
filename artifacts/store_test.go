package artifacts

import (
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

func stored(t *testing.T, store Store, record Record) Folder {
	t.Helper()
	folder := must(store.Create(""))
	record.Format, record.ID, record.Artifacts = max(record.Format, Format), folder.ID(), string(folder)
	record.Patch = folder.Round(1).Path(PatchFile)
	if err := folder.Save(&record); err != nil {
		t.Fatal(err)
	}
	return folder
}

func TestARunIsRunningOnlyWhileItIsClaimed(t *testing.T) {
	folder := stored(t, Store(t.TempDir()), Record{Status: Running})
	release := must(folder.Claim(t.Context(), time.Second))
	if got := must(folder.Record()); got.Status != Running {
		t.Errorf("a claimed run is %s", got.Status)
	}
	if _, err := folder.Claim(t.Context(), 20*time.Millisecond); err == nil {
		t.Error("a run was claimed twice")
	}
	release()
	if got := must(folder.Record()); got.Status != Failed || got.Exit() != 3 {
		t.Errorf("a run that nobody holds is %s, with exit %d", got.Status, got.Exit())
	}
}

func TestAMovedStoreStillOpens(t *testing.T) {
	before, after := filepath.Join(t.TempDir(), "a"), Store(filepath.Join(t.TempDir(), "b"))
	id := stored(t, Store(before), Record{Status: Finished}).ID()
	if err := os.Rename(before, string(after)); err != nil {
		t.Fatal(err)
	}
	folder := must(after.Find(id[:3]))
	if got, want := must(folder.Record()).Patch, folder.Round(1).Path(PatchFile); got != want {
		t.Errorf("the patch is %s, want %s", got, want)
	}
}

func TestListShowsWhatItCannotRead(t *testing.T) {
	store := Store(t.TempDir())
	stored(t, store, Record{Repository: "/other"})
	stored(t, store, Record{Repository: "/here", Format: Format + 1})
	newest := stored(t, store, Record{Repository: "/here", Resumed: time.Now().Add(time.Hour)})
	if err := stored(t, store, Record{}).Write(RecordFile, []byte("{")); err != nil {
		t.Fatal(err)
	}
	records := must(store.List("/here"))
	if len(records) != 3 || records[0].ID != newest.ID() {
		t.Fatalf("listed %+v", records)
	}
	if errors := records[1].Error + records[2].Error; !strings.Contains(errors, "upgrade") || !strings.Contains(errors, "damaged") {
		t.Errorf("the errors are %q", errors)
	}
}

func TestTheTimelineLeavesAHalfWrittenLine(t *testing.T) {
	folder := Folder(t.TempDir())
	log := must(folder.Append(TimelineFile))
	defer log.Close()
	must(log.WriteString(`{"text": "one"}` + "\n" + `{"text": "t`))
	first, next := folder.Timeline(0)
	must(log.WriteString(`wo"}` + "\n"))
	second, _ := folder.Timeline(next)
	if len(first) != 1 || len(second) != 1 || second[0].Text != "two" {
		t.Errorf("read %v, then %v", first, second)
	}
}
