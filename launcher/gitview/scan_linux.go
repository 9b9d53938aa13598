package gitview

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
)

// A scan adds to the history what has come since the last one. It goes by the objects in the store,
// and not by refs or reflogs, which a session can delete.
type scan struct {
	*repository
	epoch     uint32
	commits   []odb.ID
	packBlobs map[string][]odb.ID
	sightings []sighting
	looseRead int
	changed   bool // the set of objects has
}

func (r *repository) updateHistory() error {
	if err := r.open(); err != nil {
		return err
	}
	if r.history == nil {
		r.history = r.loadHistory()
	}
	h := r.history
	s := &scan{repository: r, epoch: h.Epoch + 1, packBlobs: map[string][]odb.ID{}}
	if err := s.findPacks(); err != nil {
		return err
	}
	s.findLoose()
	// A session records an object before it stores it, so the ledger is read after the store.
	if err := r.ledger.catchUp(); err != nil {
		return err
	}
	s.commits = slices.DeleteFunc(s.commits, h.Commits.has)
	s.readLedger()
	if s.changed {
		s.commits, h.Waiting = append(s.commits, h.Waiting...), nil
	}
	s.readCommits()
	s.readIndexes()
	if h.add(s.sightings) {
		h.Epoch, s.changed = s.epoch, true
	}
	for name, blobs := range s.packBlobs {
		h.Packs[name] = slices.Clone(slices.DeleteFunc(blobs, h.Sightings.has))
	}
	if s.changed {
		h.revision++
	}
	// A small scan is cheaper to repeat than to save.
	const worthSaving = 200
	h.isUnsaved = h.isUnsaved || len(s.commits)+s.looseRead > worthSaving || len(s.packBlobs) > 0 && r.trusted
	if h.isUnsaved && !r.visibility.guards { // with guards, classify saves it
		return r.saveHistory()
	}
	return nil
}

func (s *scan) findPacks() error {
	present := map[string]bool{}
	for _, pack := range s.store.Packs {
		present[pack.Name] = true
		if _, known := s.history.Packs[pack.Name]; known {
			continue
		}
		s.progress.Store("listing " + pack.Name)
		objects, err := pack.Objects()
		if err != nil {
			return fmt.Errorf("%s: %w", pack.Name, err)
		}
		var blobs []odb.ID
		for _, object := range objects {
			switch object.Kind {
			case odb.Commit:
				s.commits = append(s.commits, object.ID)
			case odb.Blob:
				blobs = append(blobs, object.ID)
			}
		}
		s.packBlobs[pack.Name], s.changed = blobs, true
	}
	maps.DeleteFunc(s.history.Packs, func(name string, _ []odb.ID) bool {
		s.changed = s.changed || !present[name]
		return !present[name]
	})
	return nil
}

func (s *scan) findLoose() {
	for source, root := range s.store.Dirs {
		names, _ := odb.List(root, ".")
		for _, name := range names {
			if len(name) != 2 {
				continue
			}
			path := filepath.Join(s.sources[source], name)
			now, known := stampOf(path), s.history.Loose[path]
			if now == known.Stamp {
				continue
			}
			var dir looseDir
			if now.isStable() {
				dir.Stamp = now
			}
			files, _ := odb.List(root, name)
			for _, file := range files {
				s.addLoose(&dir, known, source, odb.ParseID(s.format, name+file))
			}
			s.changed = s.changed || !slices.Equal(dir.Blobs, known.Blobs) || !slices.Equal(dir.Rest, known.Rest)
			s.history.Loose[path] = dir
		}
		maps.DeleteFunc(s.history.Loose, func(path string, _ looseDir) bool {
			_, found := slices.BinarySearch(names, filepath.Base(path))
			isGone := !found && filepath.Dir(path) == s.sources[source]
			s.changed = s.changed || isGone
			return isGone
		})
	}
}

func (s *scan) addLoose(dir *looseDir, known looseDir, source int, id odb.ID) {
	_, isBlob := slices.BinarySearch(known.Blobs, id)
	_, isOther := slices.BinarySearch(known.Rest, id)
	if id != "" && !isBlob && !isOther {
		file, err := odb.OpenFile(s.store.Dirs[source], id.LoosePath())
		if err != nil {
			return
		}
		defer file.Close()
		s.looseRead++
		kind, err := odb.KindOfLoose(file)
		if err != nil {
			return
		}
		if kind == odb.Commit {
			s.commits = append(s.commits, id)
		}
		isBlob, isOther = kind == odb.Blob, kind != odb.Blob
	}
	if isBlob {
		dir.Blobs = append(dir.Blobs, id)
	} else if isOther {
		dir.Rest = append(dir.Rest, id)
	}
}

func (s *scan) readLedger() {
	h, facts := s.history, s.ledger.forHistory
	if h.Facts > len(facts) { // the ledger was deleted
		h.Facts = 0
	}
	for _, f := range facts[h.Facts:] {
		switch {
		case len(f.ID) != s.format.Size():
		case f.kind == vouched:
			s.commits = append(s.commits, f.ID)
		case f.kind == shown:
			s.sightings = append(s.sightings, h.newSighting(f.File, always, false))
		default:
			s.sightings = append(s.sightings, h.newSighting(f.File, s.epoch, true))
		}
	}
	h.Facts = len(facts)
}

// readIndexes trusts each index, since a session's passes the gate.
func (s *scan) readIndexes() {
	for _, dir := range git.WorktreeDirs(s.dir) {
		path := filepath.Join(dir, "index")
		now := stampOf(path)
		if now == s.history.Indexes[path] {
			continue
		}
		index, err := s.indexes.read(path, s.format)
		if err != nil {
			continue // git can't read it either
		}
		for _, entry := range index.Entries {
			if file := fileOf(entry); !entry.IsDirectory() && !s.history.cameFromOutside(file) {
				s.sightings = append(s.sightings, s.history.newSighting(file, s.epoch, true))
			}
		}
		s.history.Indexes[path] = now
	}
}

const shortestRun, mostWorkers = 500, 4

// runLength is how many of a number of items one goroutine takes.
func runLength(items int) int {
	return max(shortestRun, items/min(runtime.GOMAXPROCS(0), mostWorkers)+1)
}

// readCommits shares the commits out in long runs, since neighbours in a pack have most trees in common.
func (s *scan) readCommits() {
	seen := make(map[odb.ID]bool, len(s.commits))
	s.commits = slices.DeleteFunc(s.commits, func(id odb.ID) bool {
		isRepeat := seen[id]
		seen[id] = true
		return isRepeat
	})
	var workers sync.WaitGroup
	var merging sync.Mutex
	var count atomic.Int64
	var finished [][]byte
	for run := range slices.Chunk(s.commits, runLength(len(s.commits))) {
		workers.Go(func() {
			reader := newCommitReader(s.store)
			var files []odb.File
			for _, commit := range run {
				files = files[:0]
				err := reader.introduced(commit, func(file odb.File) { files = append(files, file) })
				merging.Lock()
				s.addCommit(commit, files)
				if errors.Is(err, odb.ErrMissing) && s.store.Has(commit) {
					s.history.Waiting = append(s.history.Waiting, commit)
				} else if !errors.Is(err, odb.ErrMissing) && !s.history.Commits.has(commit) {
					finished = append(finished, []byte(commit))
				}
				merging.Unlock()
				if n := count.Add(1); n%shortestRun == 0 {
					s.progress.Store(fmt.Sprintf("%d of %d commits read", n, len(s.commits)))
				}
			}
		})
	}
	workers.Wait()
	s.history.Commits.insert(finished)
}

func (s *scan) addCommit(commit odb.ID, files []odb.File) {
	mayBeFromSession := s.ledger.mayBeFromSession(commit)
	for _, file := range files {
		epoch := s.epoch
		// A session's commit can name a blob that the session has never seen.
		if mayBeFromSession && !s.ledger.has(about(brought, file.ID)) && s.store.Has(file.ID) {
			epoch = never
		}
		s.sightings = append(s.sightings, s.history.newSighting(file, epoch, !mayBeFromSession))
	}
}

// A commitReader finds what commits change.
type commitReader struct{ *odb.Reader }

func newCommitReader(store *odb.Store) commitReader { return commitReader{store.NewReader()} }

// introduced visits the files that a commit has, and none of its parents.
func (r commitReader) introduced(id odb.ID, visit func(odb.File)) error {
	commit, err := r.Commit(id)
	if err != nil {
		return err
	}
	return r.introducedBy(commit, visit)
}

func (r commitReader) introducedBy(commit odb.CommitHeader, visit func(odb.File)) error {
	var trees []odb.ID
	for _, id := range commit.Parents {
		if parent, err := r.Commit(id); err == nil { // a shallow clone lacks some
			trees = append(trees, parent.Tree)
		}
	}
	return r.Introduced(commit.Tree, trees, visit)
}
