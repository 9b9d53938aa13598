package gitview

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// Git outside leaves the content of files in other places than the object store: whole in these
// directories, and as diffs in rebase-apply and in files with these names.
var (
	leftoverDirs  = []string{"lfs", "rr-cache", "lost-found", "rebase-apply"}
	leftoverNames = []string{"*_EDITMSG*", "*patch", "*.diff", ".merge_file_*"}
)

// readLeftover answers a read of any other file in a git directory.
func (q *request) readLeftover(entry callout.Entry, l location) callout.Answer {
	if q.process.is("am") && q.Op == callout.Read && strings.HasSuffix(l.rel, "rebase-apply/patch") && l.repo.namesGuardedPath(entry) {
		c := q.process.command(q.view)
		c.mutex.Lock()
		defer c.mutex.Unlock()
		return c.refuse(errors.New("a patch can't be applied to a guarded file in a session"))
	}
	if l.repo.mayHoldGuarded(entry, l) {
		return callout.Refusal(0, fmt.Sprintf("git outside the session may have left guarded content in %s, so it can't be read", q.view.policy().Display(entry.Path)))
	}
	return callout.Answer{}
}

func (r *repository) mayHoldGuarded(entry callout.Entry, l location) bool {
	if !r.hidesHistory.Load() || entry.File == nil || isDirectory(entry) {
		return false
	}
	parts := splitInWorktreeDir(l.rel)
	isDiff := parts[0] == "rebase-apply" || len(parts) <= 2 && slices.ContainsFunc(leftoverNames, func(pattern string) bool {
		matched, _ := filepath.Match(pattern, parts[len(parts)-1])
		return matched
	})
	switch {
	case r.isCreated(entry.Path) && (!isDiff || parts[0] == "rebase-apply"):
		return false
	case isDiff:
		content, err := readEntry(entry, largestDiff)
		return err != nil || findStandIn(content) == "" && r.namesGuardedPath(entry)
	case parts[0] == "lfs" && len(parts) > 2 && parts[1] == "objects":
		return r.isHiddenLargeFile(entry)
	case parts[0] == "lfs":
		return len(parts) > 2 && slices.Contains([]string{"tmp", "incomplete", "bad"}, parts[1])
	}
	return slices.Contains(leftoverDirs, parts[0])
}

const largestDiff = 256 << 20

// namesGuardedPath looks at the headers of a diff.
func (r *repository) namesGuardedPath(entry callout.Entry) bool {
	content, err := readEntry(entry, largestDiff)
	if err != nil {
		return true
	}
	judge := r.newJudge()
	for line := range bytes.Lines(content) {
		if !bytes.HasPrefix(line, []byte("--- ")) && !bytes.HasPrefix(line, []byte("+++ ")) && !bytes.HasPrefix(line, []byte("diff --git ")) {
			continue
		}
		name := strings.TrimRight(string(line[4:]), "\t\r\n")
		if line[0] == 'd' { // a binary patch has no other header
			name = name[strings.LastIndex(name, " b/")+1:]
		}
		if unquoted, err := strconv.Unquote(name); err == nil {
			name = unquoted
		}
		_, unprefixed, _ := strings.Cut(name, "/")
		if isPlainPath(name) && (judge.isGuarded(name) || unprefixed != "" && judge.isGuarded(unprefixed)) {
			return true
		}
	}
	return false
}

// isHiddenLargeFile goes by the pointer that stands for a file of Git LFS.
func (r *repository) isHiddenLargeFile(entry callout.Entry) bool {
	info, err := entry.File.Stat()
	if err != nil {
		return true
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.hiddenMessage(odb.Hash(r.format, odb.Blob, lfsPointer(filepath.Base(entry.Path), info.Size()))) != ""
}
