package guard

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// In /tmp and its kin a session may create files, and change those that sessions created, but not
// another program's. So each creation there is recorded, unless it lies in a recorded directory. A
// record is a symlink in Policy.TempRecords, named after the path, that holds "TIME PATH".

// A file counts as a record's if it was born between these, from the record's time. The kernel's
// clock for files lags by a tick, and the record is made first.
const (
	bornBefore = -20 * time.Millisecond
	bornAfter  = 5 * time.Second
)

var othersTempFile = builtIn(Default, "another program's temporary file").withID(OthersTempRule)

// isOthersTempFile reports whether something that no session made stands at path, beneath root.
func (p *Policy) isOthersTempFile(root, path string) bool {
	if p.TempRecords == "" || path == root {
		return false
	}
	_, exists := birthTime(path)
	return exists && !p.madeBySession(root, path)
}

// madeBySession reports whether a session made path, or a directory between root and path.
func (p *Policy) madeBySession(root, path string) bool {
	for end := len(root) + 1; end <= len(path); end++ {
		if end < len(path) && path[end] != '/' {
			continue
		}
		recorded, _, found := readTempRecord(p.tempRecord(path[:end]))
		if !found {
			continue
		}
		born, exists := birthTime(path[:end])
		if age := born.Sub(recorded); exists && (born.IsZero() || bornBefore <= age && age <= bornAfter) {
			return true
		}
	}
	return false
}

// RecordCreation is called as a session puts a file at a path for which Decide has given decision.
// born is now for a new file, and earlier for one that is moved or linked there.
func (p *Policy) RecordCreation(decision Decision, born time.Time) {
	if decision.Rule.ID != SharedTempRule || p.TempRecords == "" || p.madeBySession(decision.Rule.Path, filepath.Dir(decision.Path)) {
		return
	}
	record := p.tempRecord(decision.Path)
	if strings.HasSuffix(record, "00") { // now and then
		p.pruneTempRecords()
	}
	// Without a record the file is only made unchangeable, so errors are passed over.
	_ = os.Mkdir(p.TempRecords, 0o700)
	next := fmt.Sprint(record, ".", rand.Uint64()) // a path is never without its record
	_ = os.Symlink(fmt.Sprintf("%d %.1000s", born.UnixNano(), decision.Path), next)
	_ = os.Rename(next, record)
}

func (p *Policy) tempRecord(path string) string {
	return fmt.Sprintf("%s/%.16x", p.TempRecords, sha256.Sum256([]byte(path)))
}

func readTempRecord(record string) (recorded time.Time, path string, found bool) {
	content, _ := os.Readlink(record)
	number, path, found := strings.Cut(content, " ")
	nanoseconds, _ := strconv.ParseInt(number, 10, 64)
	return time.Unix(0, nanoseconds), path, found
}

// pruneTempRecords removes the records of files that are gone.
func (p *Policy) pruneTempRecords() {
	records, _ := os.ReadDir(p.TempRecords)
	for _, entry := range records {
		record := filepath.Join(p.TempRecords, entry.Name())
		_, path, _ := readTempRecord(record)
		info, err := entry.Info()
		if _, exists := birthTime(path); !exists && err == nil && time.Since(info.ModTime()) > bornAfter {
			_ = os.Remove(record)
		}
	}
}
