package gitview

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
	"ackit/sandbox/callout"
)

// copySource opens a private copy of the caller's file, which the caller may still hold open for
// writing. It must be discarded.
func (q *request) copySource() (*privateCopy, error) {
	source, err := q.From.Open()
	if err != nil {
		return nil, err
	}
	defer source.Close()
	path, err := q.to.repo.private.newName()
	if err != nil {
		return nil, err
	}
	c := &privateCopy{path: path}
	if err = at(path, func(name string) error { return copyOpened(source, name) }); err == nil {
		c.File, err = openRegular(path)
	}
	if err != nil {
		c.discard()
		return nil, err
	}
	return c, nil
}

type privateCopy struct {
	*os.File
	path string
}

func (c *privateCopy) discard() {
	c.Close()
	_ = at(c.path, os.Remove) // it is gone if it was installed
}

// install gives a checked copy the name that the caller asked for, unless that is taken.
func (q *request) install(file *privateCopy) (callout.Answer, error) {
	if q.File == nil {
		if err := moveNew(file.path, q.At()); err != nil {
			return callout.Answer{}, err
		}
	}
	return q.discardSource(), nil
}

// moveNew moves a private file to a name in a pinned directory, where it appears complete.
func moveNew(private, to string) error {
	return at(private, func(name string) error {
		if err := os.Rename(name, to); !errors.Is(err, unix.EXDEV) {
			return err
		}
		return copyWhole(name, to)
	})
}

// isTransfer is true of a process that stores what another repository sent.
func (q *request) isTransfer() bool {
	return q.origin == fromHelper || q.process.is("unpack-objects", "index-pack")
}

func (q *request) admitLoose(c *command, id odb.ID) (callout.Answer, error) {
	r := q.to.repo
	file, err := q.copySource()
	if err != nil {
		return callout.Answer{}, err
	}
	defer file.discard()
	kind, content, err := verifyLoose(r.format, file, id)
	switch {
	case err != nil:
		return callout.Answer{}, fmt.Errorf("the new object %s is refused: %w", id, err)
	case kind == odb.Blob && q.process.is("apply") && q.process.has("--cached") && r.isWholeStandIn(content):
		q.process.noteStandIn(id, findStandIn(content))
		return q.discardSource(), nil
	case kind == odb.Blob:
		err = r.refuseStandIn(content)
	case kind == odb.Commit && !q.isTransfer():
		err = r.checkCommit(c, content)
	}
	if err == nil {
		err = q.recordArrivals([]odb.Object{{ID: id, Kind: kind}})
	}
	if err != nil {
		return callout.Answer{}, err
	}
	return q.install(file)
}

// verifyLoose returns the object's content, unless it is a large blob.
func verifyLoose(format git.ObjectFormat, file io.Reader, id odb.ID) (odb.Kind, []byte, error) {
	object, err := odb.OpenLoose(file)
	if err != nil {
		return 0, nil, err
	}
	sum := odb.NewHash(format, object.Kind, object.Size)
	var content bytes.Buffer
	var out io.Writer = sum
	if object.Size <= odb.MaxInspectedBytes {
		out = io.MultiWriter(sum, &content)
	} else if object.Kind != odb.Blob {
		return 0, nil, errors.New("it is too large")
	}
	size, err := io.Copy(out, io.LimitReader(object, object.Size+1))
	if err != nil || size != object.Size || odb.ID(sum.Sum(nil)) != id {
		return 0, nil, errors.New("its content does not match its name")
	}
	return object.Kind, content.Bytes(), nil
}

// recordArrivals notes in the ledger which objects are new to the store.
func (q *request) recordArrivals(objects []odb.Object) error {
	r := q.to.repo
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if err := r.open(); err != nil {
		return err
	}
	var facts []fact
	for _, object := range objects {
		isSupplied := object.Kind == odb.Blob && q.origin == fromSession && !q.isTransfer() && len(objects) == 1
		switch {
		case object.Kind != odb.Commit && object.Kind != odb.Blob, object.Kind == odb.Blob && q.origin == fromTask:
			continue
		case isSupplied && r.hiddenMessage(object.ID) != "" && r.store.Has(object.ID):
			if r.visibility.supplied == nil {
				r.visibility.supplied = map[odb.ID]bool{}
			}
			r.visibility.supplied[object.ID] = true
		case r.store.Has(object.ID):
			continue
		}
		facts = append(facts, about(brought, object.ID))
	}
	return r.ledger.add(facts...)
}

// isWholeStandIn is true of what a patch between two stand-ins gives, as in `git stash pop --index`.
func (r *repository) isWholeStandIn(content []byte) bool {
	id := findStandIn(content)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return id != "" && bytes.Equal(content, standIn(id, r.hiddenMessage(id)))
}

func (r *repository) refuseStandIn(content []byte) error {
	if findStandIn(content) == "" {
		return nil
	}
	return errors.New("git was about to store a stand-in as if it were content. Two changes to one guarded file can't be merged " +
		"in a session, and a stand-in can't be applied or committed")
}

// checkForeignObject keeps stand-ins out of other repositories, such as a clone in $TMPDIR.
func (q *request) checkForeignObject() error {
	if matched, _ := filepath.Match(hexName, filepath.Base(q.Path)); !matched || !isRegular(q.From) {
		return nil
	}
	file, err := q.From.Open()
	if err != nil {
		return err
	}
	defer file.Close()
	if object, _ := odb.OpenLoose(file); object != nil && object.Kind == odb.Blob && object.Size <= odb.MaxInspectedBytes {
		content, _ := object.Content()
		return q.view.main.refuseStandIn(content)
	}
	return nil
}

// admitPack takes a pack and then its index. Nothing reads a pack that has no index.
func (q *request) admitPack() (callout.Answer, error) {
	r := q.to.repo
	r.admitting.Lock()
	defer r.admitting.Unlock()
	if fsutil.Exists(q.At()) {
		return q.discardSource(), nil
	}
	base := strings.TrimSuffix(q.Path, filepath.Ext(q.Path))
	if q.Path == base+".pack" && fsutil.Exists(base+".idx") {
		return callout.Answer{}, &fs.PathError{Op: "add", Path: q.Path, Err: odb.ErrDamagedPack}
	}
	file, err := q.copySource()
	if err != nil {
		return callout.Answer{}, err
	}
	defer file.discard()
	if q.Path == base+".idx" {
		if err := q.verifyPack(file.File, base+".pack"); err != nil {
			_ = at(base+".pack", os.Remove)
			return callout.Answer{}, fmt.Errorf("the new pack is refused: %w", err)
		}
	}
	if err := file.Sync(); err != nil {
		return callout.Answer{}, err
	}
	r.created.Delete(q.Path)
	answer, err := q.install(file)
	if err == nil && q.Path == base+".idx" {
		err = r.refresh()
	}
	return answer, err
}

func (q *request) verifyPack(index *os.File, path string) error {
	r := q.to.repo
	data, err := openRegular(path)
	if err != nil {
		return err
	}
	defer data.Close()
	pack, err := odb.OpenPack(r.format, index, data)
	if err != nil {
		return err
	}
	defer pack.Close()
	objects, err := odb.Verify(pack, r.refuseStandIn)
	if err != nil {
		return err
	}
	return q.recordArrivals(objects)
}

// checkCommit refuses a commit that puts a hidden blob at an unguarded path, or at a protected one a
// version that did not come from outside.
func (r *repository) checkCommit(c *command, content []byte) error {
	commit, err := odb.ParseCommit(r.format, content)
	if err != nil {
		return err
	}
	var files []odb.File
	r.mutex.Lock()
	err = newCommitReader(r.store).introducedBy(commit, func(file odb.File) { files = append(files, file) })
	r.mutex.Unlock()
	if err != nil && !errors.Is(err, odb.ErrMissing) { // a later scan finds the rest, and trusts none of it
		return err
	}
	return r.newVersionCheck(c).check(files)
}
