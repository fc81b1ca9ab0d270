package artifacts

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

const (
	lockFile = "lock"
	stopFile = "stop"
)

// Lock makes the caller the only one to change the run, until it calls unlock
// or dies: the kernel's lock, unlike a process id, cannot outlast its holder.
// It waits as long as patience for another holder to let go.
func (f Folder) Lock(ctx context.Context, patience time.Duration) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := flock.New(f.Path(lockFile))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("run %s is still running; seconder wait %[1]s follows it", f.ID())
	} else if err != nil {
		return nil, fmt.Errorf("lock run %s: %w", f.ID(), err)
	}
	_ = os.Remove(f.Path(stopFile)) // It was meant for an earlier holder.
	return func() { _ = lock.Unlock() }, nil
}

// Live reports whether somebody holds the run's Lock.
func (f Folder) Live() bool {
	lock := flock.New(f.Path(lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}

// Stop asks the runner to end the run. A file does that with no risk of signalling the wrong process.
func (f Folder) Stop() error { return os.WriteFile(f.Path(stopFile), nil, 0o600) }

// Stopped reports whether Stop was called.
func (f Folder) Stopped() bool {
	_, err := os.Stat(f.Path(stopFile))
	return err == nil
}
