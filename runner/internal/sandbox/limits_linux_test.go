package sandbox

import (
	"bytes"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Every command here is bounded, and ends by itself if its limit fails.

func init() {
	tools["hold"] = func(args []string) error {
		megabytes, err := strconv.Atoi(args[0])
		memory := bytes.Repeat([]byte{1}, megabytes<<20)
		fmt.Println("holding")
		time.Sleep(20 * time.Second)
		runtime.KeepAlive(memory)
		return err
	}
}

// stopped checks that a line is ended for passing a limit, and is told which.
func (w *world) stopped(line, limit string) {
	w.Helper()
	if exit, out := w.through(w.box.Run, line+"; echo finished"); exit != 137 || !strings.Contains(out, "("+limit+")") || strings.Contains(out, "finished") {
		w.Errorf("%s\nended with %d, want 137 and %s in:\n%s", line, exit, limit, out[max(0, len(out)-500):])
	}
}

func TestACommandThatPassesALimitIsEndedAndOthersGoOn(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.Limits = Limits{Memory: 100e6, Processes: 20}
		w.start()
		w.works(`sleep 60 & echo $! >bystander`, "")
		w.stopped(`"$TOOL" hold 60 & "$TOOL" hold 60`, "max_memory")
		w.stopped(`for i in $(seq 30); do (sleep 20 &); done; sleep 20`, "max_processes")
		w.works(`"$TOOL" hold 150 >/dev/null & echo $! >hog`, "")
		w.works(`for i in $(seq 200); do kill -0 $(cat hog) 2>/dev/null || exit 0; sleep 0.1; done; exit 1`, "(max_memory)")
		if exit, out := w.through(w.box.Run, `kill $(cat bystander)`); exit != 0 || out != "" {
			w.Errorf("a command within the limits got %d and %q", exit, out)
		}
	})
}

func TestMemoryThatProcessesShareCountsOnce(t *testing.T) {
	atLevels(t, confining, func(w *world) {
		w.Limits.Memory = 100e6
		w.start()
		w.works(`text=$(head -c 15000000 /dev/zero | tr '\0' x); for i in 1 2 3 4 5 6 7 8 9 10; do (sleep 0.5; :) & done; wait; echo finished`, "finished")
	})
}

func TestWritingStopsAtTheDiskLimitAndFilesCanThenBeDeleted(t *testing.T) {
	atLevels(t, allLevels, func(w *world) {
		w.Limits.Disk = 5e6
		w.start()
		w.stopped(`for dir in . ~ "$TMPDIR"; do head -c 2000000 /dev/zero >"$dir/big"; done; sleep 20`, "max_disk")
		w.works(`sleep 0.2; rm big ~/big "$TMPDIR/big" -f`, "")
		w.stopped(`seq 1000000; sleep 20`, "max_disk")
		// A deleted file is in no folder to be counted.
		if exit, out := w.through(w.box.Run, `exec >gone; rm gone; exec head -c 6000000 /dev/zero`); exit == 0 || !strings.Contains(out, "(max_disk)") {
			w.Errorf("writing to a deleted file ended with %d: %s", exit, out)
		}
	})
}
