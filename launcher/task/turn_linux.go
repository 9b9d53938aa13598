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

// tryTurn takes the lock that lets a workspace run one task at a time, whoever asks. It lies where
// no sandbox can open it.
func (r *Runner) tryTurn(flags int) (*os.File, error) {
	name := "tasks-" + fsutil.WorkspaceKey(r.Policy().Workspace)
	turn, err := os.OpenFile(filepath.Join(guard.SessionsDir(r.Environ), name), os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	if err := fsutil.TryLock(turn); err != nil {
		turn.Close()
		return nil, err
	}
	return turn, nil
}

func (r *Runner) awaitTurn(ctx context.Context, waiting func()) (*os.File, error) {
	for first := true; ; first = false {
		turn, err := r.tryTurn(os.O_CREATE)
		if !errors.Is(err, fsutil.ErrLocked) {
			return turn, err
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
