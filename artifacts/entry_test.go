package artifacts

import (
	"bytes"
	"os"
	"reflect"
	"testing"
	"time"
)

func TestAStoredEntryIsThatOfTheRecord(t *testing.T) {
	for _, format := range []string{"format-1", "format-2"} {
		store := Store(t.TempDir())
		if err := os.CopyFS(string(store), os.DirFS("../testdata/stored/"+format)); err != nil {
			t.Fatal(err)
		}
		derived := must(store.Entries(""))
		for _, e := range derived {
			if err := must(e.Folder.History()).Save(); err != nil {
				t.Fatal(err)
			}
			// With its size and time kept, a blank Record shows that it is not read.
			file := e.Folder.Path(RecordFile)
			info := must(os.Stat(file))
			if os.WriteFile(file, make([]byte, info.Size()), 0o600) != nil || os.Chtimes(file, time.Time{}, info.ModTime()) != nil {
				t.Fatal("the Record cannot be overwritten")
			}
		}
		if got := must(store.Entries("")); len(got) < 2 || !reflect.DeepEqual(got, derived) {
			t.Errorf("%s: got %+v\nwant %+v", format, got, derived)
		}
	}
}

func TestAnEntryNeverHidesALaterObjection(t *testing.T) {
	verdict := func(word Word) *Assessment { return &Assessment{Verdict: Verdict{Word: word}} }
	store := Store(t.TempDir())
	folder := stored(t, store, "", Round{Status: Finished, Assessment: verdict(Approved)})
	approving := must(os.ReadFile(folder.Path(entryFile)))
	history := must(folder.History())
	for _, status := range []Status{Running, Finished} {
		history.Put(Round{Number: 2, Status: status, Assessment: verdict(Revise)})
		if err := history.Save(); err != nil {
			t.Fatal(err)
		}
		for _, left := range [][]byte{approving, approving[:len(approving)/2], nil, []byte("{}"), bytes.ToUpper(approving)} {
			if err := folder.Write(entryFile, left); err != nil {
				t.Fatal(err)
			}
			if e := must(store.Entries(""))[0]; e.Headline.Success() || len(e.Rounds) != 2 {
				t.Errorf("with a round that is %s, and %q as its entry, the run is %+v", status, left, e)
			}
		}
	}
}

func TestTheEntryOfALaterFormatIsNotUsed(t *testing.T) {
	store := Store(t.TempDir())
	folder := stored(t, store, "", Round{Status: Finished})
	if err := folder.Write(RecordFile, Printable(Record{Format: Format + 1, ID: folder.ID()})); err != nil {
		t.Fatal(err)
	}
	if err := folder.Write(entryFile, Printable(storedEntry{Format: Format + 1, Of: folder.recordStamp()})); err != nil {
		t.Fatal(err)
	}
	if e := must(store.Entries(""))[0]; e.Unreadable == nil {
		t.Errorf("the run reads as %+v", e)
	}
}

func TestLastIsTheNewestRunWhateverTheTimesOfTheFolders(t *testing.T) {
	now, store := time.Now(), Store(t.TempDir())
	if last := must(store.Last("/here")); last != "" {
		t.Errorf("an empty store has the run %s", last)
	}
	stored(t, store, "/other", Round{Asked: now})
	var folders []Folder
	for hours := range 4 {
		folders = append(folders, stored(t, store, "/here", Round{Asked: now.Add(-time.Duration(hours+1) * time.Hour)}))
	}
	for name, hoursAgo := range map[string][]time.Duration{
		"as they ended":                {1, 2, 3, 4},
		"an old one was applied":       {1, 2, 0, 4},
		"copied":                       {0, 0, 0, 0},
		"unpacked with made-up times":  {900, 800, 700, 600},
		"unpacked in another timezone": {9, 10, 8, 12},
	} {
		for i, folder := range folders {
			if err := os.Chtimes(string(folder), time.Time{}, now.Add(-hoursAgo[i]*time.Hour)); err != nil {
				t.Fatal(err)
			}
		}
		if last := must(store.Last("/here")); last != folders[0] {
			t.Errorf("%s: the last is %s, want %s", name, last, folders[0])
		}
	}
}
