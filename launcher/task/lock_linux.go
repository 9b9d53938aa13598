package task

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
)

const lockRetry = 50 * time.Millisecond

// tryLock takes the lock that lets a workspace run one task at a time, whoever asks. It lies where
// no sandbox can open it.
func (r *Runner) tryLock(flags int) (*os.File, error) {
	name := "tasks-" + fsutil.WorkspaceKey(r.Policy().Workspace)
	lock, err := os.OpenFile(filepath.Join(guard.SessionsDir(r.Environ), name), os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := fsutil.TryLock(lock); err != nil {
		lock.Close()
		return nil, err
	}
	return lock, nil
}

func (r *Runner) awaitLock(ctx context.Context, waiting func()) (*os.File, error) {
	for first := true; ; first = false {
		lock, err := r.tryLock(os.O_CREATE)
		if !errors.Is(err, fsutil.ErrLocked) {
			return lock, err
		}
		if first {
			waiting()
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockRetry):
		}
	}
}
