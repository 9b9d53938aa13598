package gitview

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"ackit/guard/fsutil"
	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// cp skips a file that is not the one that stat described, so it can't be served anything. It gets the
// real placeholder, and is not told of hidden loose objects, whose stand-ins are in the alternate too.
// The copy's placeholder is then read as the original's is.
func (p *process) isCopier() bool { return p.name == "cp" }

func (q *request) listVisibleLoose() callout.Answer {
	r := q.to.repo
	names, err := odb.List(r.store.Dirs[0], q.to.rel)
	if err != nil || filepath.Dir(q.Path) != r.sources[0] {
		return callout.Answer{}
	}
	var listed []string
	for _, name := range names {
		if id := odb.ParseID(r.format, q.to.rel+name); id != "" && r.visibility.hidden[id] == "" {
			listed = append(listed, name)
		}
	}
	if len(listed) == len(names) {
		return callout.Answer{}
	}
	return serveFile(q.view.listing(listed, nil))
}

func (q *request) readCopiedAlternates() callout.Answer {
	main := q.view.main
	main.mutex.Lock()
	name := main.alternate.name
	main.mutex.Unlock()
	content, _ := readEntry(q.Entry, len(placeholder))
	if name == "" || string(content) != placeholder || !fsutil.IsDir(filepath.Join(q.Path, "../../..", ackitDir, name)) {
		return callout.Answer{}
	}
	return callout.Content([]byte("../" + ackitDir + "/" + name + "\n"))
}

// listing returns a directory that has only those names, for a caller that looks them up in the real one.
func (v *View) listing(files, dirs []string) (*os.File, error) {
	const readWithin = time.Minute
	path, err := v.scratch().newName()
	if err != nil {
		return nil, err
	}
	time.AfterFunc(readWithin, func() { removeTree(path) })
	for _, name := range append(dirs, ".") {
		if err := makeDirs(filepath.Join(path, name)); err != nil {
			return nil, err
		}
	}
	for _, name := range files {
		if err := at(filepath.Join(path, name), func(name string) error { return writeNew(name, strings.NewReader(""), 0o600) }); err != nil {
			return nil, err
		}
	}
	return os.Open(path)
}
