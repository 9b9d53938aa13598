package task

import (
	"context"
	"encoding/gob"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ackit/guard"
	"ackit/guard/files"
	"ackit/launcher/task/internal/filter"
)

// Recover restores the markers that a task or a tool had deleted when its launcher was killed, and
// says so. Their directories have stayed guarded meanwhile.
func (r *Runner) Recover() (notes []string) {
	workspace := files.Workspace{Policy: r.Policy()}
	lock, err := r.tryLock(0)
	if err != nil {
		return r.describe(workspace.RestoreMarkers(nil))
	}
	defer lock.Close()
	restored := workspace.RestoreMarkers(firstVersionMarkers(lock))
	if len(restored.Failures) == 0 {
		_ = lock.Truncate(0) // a stale entry only restores a marker again
	}
	return r.describe(restored)
}

// firstVersionMarkers reads the list that earlier releases kept in the task lock.
func firstVersionMarkers(lock *os.File) map[string]string {
	var list struct {
		Version int
		Markers map[string]string
	}
	if gob.NewDecoder(lock).Decode(&list) != nil || list.Version != 1 {
		return nil
	}
	return list.Markers
}

// heldMarkers are the markers that one run may delete.
type heldMarkers struct {
	runner *Runner
	hold   *files.Hold // nil if it can write none, and once released
}

// restore puts back those that are gone, and says so. They stay held.
func (m *heldMarkers) restore() (notes []string) {
	if m.hold == nil {
		return nil
	}
	return m.runner.describe(m.hold.Restore())
}

// release restores the markers and ends the hold. Call it once the run's last process has ended.
func (m *heldMarkers) release() (notes []string) {
	hold := m.hold
	if hold == nil {
		return nil
	}
	m.hold = nil
	return m.runner.describe(hold.Release())
}

// holdMarkers keeps the marked directories that the grants can write guarded.
func (r *Runner) holdMarkers(ctx context.Context, agent *guard.Policy, grants []guard.Rule) (*heldMarkers, error) {
	var writes []guard.Rule
	for _, grant := range grants {
		if guard.Within(agent.Workspace, grant.Path) {
			grant.Path = agent.Workspace
		}
		if grant.Effect != guard.Except && guard.Within(grant.Path, agent.Workspace) {
			writes = append(writes, grant)
		}
	}
	if len(writes) == 0 {
		return &heldMarkers{}, nil
	}
	var dirs []string
	filter.Walk(ctx, writes, func(path string, entry fs.DirEntry) {
		if entry.Name() == guard.MarkerName {
			dirs = append(dirs, filepath.Dir(path))
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	hold, err := files.Workspace{Policy: agent}.HoldMarkers(dirs)
	return &heldMarkers{r, hold}, err
}

func (r *Runner) describe(restored files.Restored) (notes []string) {
	for _, err := range restored.Failures {
		r.Warn(fmt.Sprintf("a task deleted a marker that can't be restored: %v; its directory stays guarded on this machine until you run `ackit mark` or `ackit unmark` on it", err))
	}
	for _, dir := range slices.Sorted(slices.Values(restored.Dirs)) {
		notes = append(notes, "restored the marker of "+r.Policy().Display(dir)+", which a task or a tool had deleted")
	}
	return notes
}
