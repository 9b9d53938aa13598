package eventlog

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
)

func scratchLog(t *testing.T) Log { return For([]string{"HOME=" + t.TempDir()}, "/project") }

func add(t *testing.T, l Log, message string) {
	t.Helper()
	if err := l.Append(Entry{Kind: Notice, Message: message}); err != nil {
		t.Error(err)
	}
}

func read(t *testing.T, r *Reader) []Entry {
	t.Helper()
	entries, err := r.Read()
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func TestAFloodIsBoundedAndAFollowerMissesNothing(t *testing.T) {
	l := scratchLog(t)
	follower := NewReader(l)
	defer follower.Close()
	const count, size = 200, 60 << 10 // three files' worth
	for i := range count {
		add(t, l, strconv.Itoa(i)+strings.Repeat(" ", size))
		if got := read(t, follower); len(got) != 1 || strings.TrimSpace(got[0].Message) != strconv.Itoa(i) {
			t.Fatalf("entry %d: the follower got %d entries", i, len(got))
		}
	}
	late := NewReader(l)
	defer late.Close()
	kept := read(t, late)
	if bytes := len(kept) * size; bytes < maxFileBytes || bytes > 2*maxFileBytes {
		t.Errorf("%d bytes were kept", bytes)
	}
	if last := strings.TrimSpace(kept[len(kept)-1].Message); last != strconv.Itoa(count-1) {
		t.Errorf("the last entry is %s", last)
	}
}

func TestConcurrentWriters(t *testing.T) {
	l := scratchLog(t)
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 25 {
				add(t, l, "two\nlines")
			}
		})
	}
	writers.Wait()
	r := NewReader(l)
	defer r.Close()
	if got := len(read(t, r)); got != 200 || r.Damaged != 0 {
		t.Errorf("got %d entries and %d damaged lines", got, r.Damaged)
	}
}

func TestDamageIsSkippedAndANewerVersionRefused(t *testing.T) {
	l := scratchLog(t)
	add(t, l, "first")
	file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	_, _ = file.WriteString("{\"vers\n")
	add(t, l, "second")
	r := NewReader(l)
	defer r.Close()
	if got := len(read(t, r)); got != 2 || r.Damaged != 1 {
		t.Errorf("got %d entries and %d damaged lines", got, r.Damaged)
	}
	_, _ = file.WriteString(`{"version":2,"message":{"new":"shape"}}` + "\n")
	if _, err := r.Read(); err == nil || !strings.Contains(err.Error(), "newer ackit") {
		t.Errorf("got %v", err)
	}
}
