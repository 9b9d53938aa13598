package changes

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"ackit/guard/fsutil"
	"ackit/sandbox/record"
)

// A lab stands in for the supervisor: it tells the writer of each change, and then makes it.
type lab struct {
	*testing.T
	workspace string
	store     Store
	sessions  int
}

func newLab(t *testing.T) *lab {
	top, err := filepath.EvalSymlinks(t.TempDir())
	l := &lab{T: t, workspace: top + "/ws", store: StoreFor([]string{"HOME=" + top}, top+"/ws")}
	l.must(err, os.Mkdir(l.workspace, 0o755))
	return l
}

func (l *lab) must(errs ...error) {
	l.Helper()
	if err := errors.Join(errs...); err != nil {
		l.Fatal(err)
	}
}

func (l *lab) path(name string) string { return filepath.Join(l.workspace, name) }

func (l *lab) write(name, content string) { l.must(os.WriteFile(l.path(name), []byte(content), 0o644)) }

func (l *lab) expect(name, want string) {
	l.Helper()
	if got, err := os.ReadFile(l.path(name)); string(got) != want {
		l.Errorf("%s holds %.20q (%v), want %.20q", name, got, err, want)
	}
}

// session overwrites files, given as pairs of a name and its new content.
func (l *lab) session(limits record.Limits, writes ...string) *Record {
	l.sessions++
	recording, err := l.store.Begin(Header{ID: fmt.Sprintf("s%03d", l.sessions)}, record.Scope{l.workspace: true}, limits)
	l.must(err)
	for i := 0; i < len(writes); i += 2 {
		recording.Before(l.path(writes[i]))
		l.write(writes[i], writes[i+1])
	}
	_, _, err = recording.Finish()
	l.must(err)
	return l.find(recording.slot.id)
}

func (l *lab) find(id string) *Record {
	found, err := l.store.Find(id)
	l.must(err)
	return found
}

func (l *lab) undo(r *Record) UndoResult {
	result, err := l.find(r.ID).Undo(UndoOptions{})
	l.must(err)
	return result
}

func TestWhatIsPastALimitIsNamedAndLeftAlone(t *testing.T) {
	large := strings.Repeat("x", 2<<20)
	for reason, limits := range map[string]record.Limits{
		"larger than 1 MiB":    {Total: 1 << 30, Copy: 1 << 20},
		"no room for it":       {Total: 2 << 20, Copy: 1 << 30},
		"disk was nearly full": {Total: 1 << 30, Copy: 1 << 30, Free: 1 << 60},
	} {
		l := newLab(t)
		l.write("large", large)
		l.write("small", "small")
		// The second write must not save the first one's content as the original.
		r := l.session(limits, "large", "first", "large", "second", "small", "changed")
		result := l.undo(r)
		if len(result.LeftAlone) == 0 || result.LeftAlone[0].Path != l.path("large") || !strings.Contains(result.LeftAlone[0].Reason, reason) {
			t.Errorf("%s: left alone %+v", reason, result.LeftAlone)
		}
		l.expect("large", "second")
		if limits.Free == 0 {
			l.expect("small", "small")
		}
	}
}

func TestSessionsAreUndoneInTurn(t *testing.T) {
	l := newLab(t)
	l.write("file", "0")
	l.must(os.Chtimes(l.path("file"), time.Unix(1, 0), time.Unix(1, 0)))
	first := l.session(record.SessionLimits, "file", "11")
	second := l.session(record.SessionLimits, "file", "222")
	if result := l.undo(first); len(result.LeftAlone) != 1 {
		t.Errorf("the earlier session was undone over the later one: %+v", result)
	}
	l.undo(second)
	l.expect("file", "11")
	l.undo(first)
	l.expect("file", "0")
	if info, err := os.Stat(l.path("file")); err != nil || info.ModTime().Equal(time.Unix(1, 0)) {
		t.Error("make would take what was built from the undone content for up to date")
	}
}

func TestHardLinksSurviveAnUndo(t *testing.T) {
	l := newLab(t)
	l.write("one", "old")
	l.must(os.Link(l.path("one"), l.path("two")))
	l.undo(l.session(record.SessionLimits, "one", "new"))
	l.expect("two", "old")
}

func TestASessionWithoutARecordHidesTheOneBefore(t *testing.T) {
	l := newLab(t)
	first := l.session(record.SessionLimits, "file", "first")
	if _, err := l.store.Begin(Header{ID: strings.Repeat("too long ", 100)}, nil, record.SessionLimits); err == nil {
		t.Fatal("the record was made")
	}
	l.undo(first)
	if found, err := l.store.Find(""); err == nil {
		t.Errorf("%s passed for the last session", found.ID)
	}
	if next := l.session(record.SessionLimits); l.find("").ID != next.ID {
		t.Error("the next session is not the last")
	}
}

func TestPruning(t *testing.T) {
	l := newLab(t)
	old := l.session(record.SessionLimits, "file", "old")
	long := time.Now().Add(-maxAge - time.Hour)
	aged := filepath.Join(l.store.dir, fmt.Sprint(long.UnixNano(), ".aged"))
	l.must(os.Chtimes(old.slot.path(finalName), long, long), os.Rename(old.slot.dir, aged))
	huge := l.session(record.SessionLimits, "file", "huge")
	if fsutil.Exists(aged) {
		t.Error("a record outlived the age limit")
	}
	l.must(os.WriteFile(huge.slot.path("usage"), fmt.Appendln(nil, maxStoreBytes+1), 0o600))
	empty := l.session(record.SessionLimits)
	l.session(record.SessionLimits, "file", "next")
	if fsutil.Exists(huge.slot.dir) || fsutil.Exists(empty.slot.dir) {
		t.Error("a record outlived the size limit, or an empty one its successor")
	}
	for i := range maxRecords + 2 {
		l.session(record.SessionLimits, "file", fmt.Sprint(i))
	}
	if all, _ := slots(l.store.dir); len(all) != maxRecords {
		t.Errorf("%d records are kept", len(all))
	}
}

// TestFormatVersion1 holds the stored format still. A line that was cut short is passed over.
func TestFormatVersion1(t *testing.T) {
	l := newLab(t)
	dir := filepath.Join(l.store.dir, fmt.Sprint(time.Now().UnixNano(), ".abc"))
	l.must(record.Create(dir))
	for name, content := range map[string]string{
		"header.json": `{"version":1,"id":"abc","workspace":"WS","started":"2026-01-02T03:04:05Z"}`,
		"journal":     "\nb\tplw\t0\t0\t3\t1\t7-7\t\"WS/a\\tb\\xff\"\t\"\"\nb\tplw\t0\t0\t3\t1\t8-8\t\"WS/to\nc\t0\t0\t0\t0\t1\t\t\"\"\t\"\"",
		"final":       "\na\t0\t0\t0\t0\t0\t\t\"WS/a\\tb\\xff\"\t\"\"",
		"files/7-7":   "old",
	} {
		l.must(os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(content, "WS", l.workspace)), 0o600))
	}
	l.undo(l.find("ab"))
	l.expect("a\tb\xff", "old")

	l.must(os.WriteFile(filepath.Join(dir, "header.json"), []byte(`{"version":2}`), 0o600))
	if _, err := l.store.Find("ab"); err == nil || !strings.Contains(err.Error(), "upgrade ackit") {
		t.Errorf("a newer format gave %v", err)
	}
}
