package gitview

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/gitview/internal/odb"
)

// An alternate is a second object directory, which only sessions are told of. Git compares a pack's
// size with what stat says, so a pack can't be swapped in place as a loose object is. Once any pack
// holds a hidden blob, the real pack directory is shown empty, and the alternate has
//
//	pack/     hard links to the clean packs, and to copies of the others without their hidden blobs
//	00/…ff/   a stand-in for each hidden blob
//	manifest  what it was built from, and its packs
//
// Sessions with the same guards share one. Each lets through only the packs that it has checked.
type alternate struct {
	name    string        // in ackit's directory
	policy  *guard.Policy // that it is named after
	isStale bool
	// sources are the real packs that it was built from, each with whether it is clean.
	sources map[string]bool
	// packs are its own, each with the real one behind it. It has none if all real packs are clean.
	packs    map[string]string
	manifest stamp
}

const (
	copiesDir = privateDir + "/packs"
	// placeholder keeps objects/info/alternates in existence, at the size that sessions read.
	placeholder = "# kept here for ackit.\n"
)

func (a *alternate) isInUse() bool { return len(a.packs) > 0 }

func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func alternateName(policy *guard.Policy) string {
	var rules []string
	for _, rule := range policy.Rules {
		if rule.Origin != guard.BuiltIn && (rule.Effect.Hides() || rule.Effect == guard.Except) {
			rules = append(rules, string(rule.Effect), rule.Pattern(), rule.Message)
		}
	}
	return "view-" + digest(rules...)[:8]
}

func (r *repository) alternateDir() string { return filepath.Join(r.dir, ackitDir, r.alternate.name) }

func (r *repository) isAlternateCurrent() bool {
	a := &r.alternate
	if a.isStale || a.policy != r.visibility.decisions.policy || len(a.sources) != len(r.store.Packs) {
		return false
	}
	for _, pack := range r.store.Packs {
		if _, known := a.sources[pack.Name]; !known {
			return false
		}
	}
	return a.manifest == stamp{} || stampOf(r.alternateDir()+"/manifest") == a.manifest && r.hasPacks(a.packs)
}

func (r *repository) hasPacks(packs map[string]string) bool {
	for name := range packs {
		if base := r.alternateDir() + "/pack/" + name; !fsutil.Exists(base+".pack") || !fsutil.Exists(base+".idx") {
			return false
		}
	}
	return true
}

// A build brings an alternate up to date.
type build struct {
	*repository
	root    *os.Root            // ackit's directory
	omitted map[string][]odb.ID // the hidden blobs of each pack
	loose   []odb.ID
}

func (r *repository) syncAlternate() error {
	if r.isAlternateCurrent() {
		return nil
	}
	a := &r.alternate
	policy := r.visibility.decisions.policy
	*a = alternate{name: alternateName(policy), policy: policy, isStale: true, sources: map[string]bool{}}
	b := build{repository: r, omitted: map[string][]odb.ID{}}
	var state []string
	hidden := slices.Sorted(maps.Keys(r.visibility.hidden))
	for _, pack := range r.store.Packs {
		state = append(state, pack.Name)
		for _, id := range hidden {
			if pack.Has(id) {
				b.omitted[pack.Name] = append(b.omitted[pack.Name], id)
				state = append(state, string(id), r.visibility.hidden[id])
			}
		}
		a.sources[pack.Name] = len(b.omitted[pack.Name]) == 0
	}
	for _, dir := range slices.Sorted(maps.Keys(r.history.Loose)) {
		for _, id := range r.history.Loose[dir].Blobs {
			if message := r.visibility.hidden[id]; message != "" && r.hidesHistory.Load() {
				b.loose, state = append(b.loose, id), append(state, string(id), message)
			}
		}
	}
	if len(b.omitted)+len(b.loose) > 0 {
		if err := b.run(digest(state...)); err != nil {
			return err
		}
	}
	a.isStale = false
	return nil
}

func (b *build) run(state string) (err error) {
	dir := filepath.Join(b.dir, ackitDir)
	if err := errors.Join(makeDirs(filepath.Join(dir, copiesDir)), makeDirs(b.alternateDir()+"/pack")); err != nil {
		return err
	}
	if b.root, err = openRoot(dir); err != nil {
		return err
	}
	defer b.root.Close()
	lock, err := b.root.Open(copiesDir)
	if err != nil {
		return err
	}
	defer lock.Close()
	b.progress.Store("waiting for another session")
	if err := fsutil.Lock(lock); err != nil {
		return err
	}
	a, manifest := &b.alternate, path.Join(b.alternate.name, "manifest")
	content, _ := readFile(filepath.Join(dir, manifest), 1<<20)
	old := parseManifest(string(content))
	a.packs = old.packs
	if old.state != state || !b.hasPacks(old.packs) || !b.trusted {
		if err := b.rebuild(manifest, state, old.messages); err != nil {
			a.packs = nil
			return err
		}
	}
	now := time.Now()
	_ = b.root.Chtimes(a.name, now, now) // it is in use
	a.manifest = stampOf(filepath.Join(dir, manifest))
	b.makePlaceholder()
	return nil
}

// A manifest is a version, the two digests, and then a line for each pack.
type manifest struct {
	state, messages string
	packs           map[string]string
}

const manifestVersion = "1"

func parseManifest(content string) (m manifest) {
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	if len(lines) < 3 || lines[0] != manifestVersion {
		return m
	}
	m = manifest{lines[1], lines[2], map[string]string{}}
	for _, line := range lines[3:] {
		name, source, _ := strings.Cut(line, " ")
		m.packs[name] = source
	}
	return m
}

func (b *build) rebuild(manifest, state, oldMessages string) error {
	_ = b.root.Remove(manifest)
	a := &b.alternate
	a.packs = map[string]string{}
	for _, pack := range b.store.Packs {
		if len(b.omitted) == 0 {
			break
		}
		name, err := b.addPack(pack)
		if err != nil {
			return fmt.Errorf("%s: %w", pack.Name, err)
		}
		a.packs[name] = pack.Name
	}
	messages := digest(slices.Compact(slices.Sorted(maps.Values(b.visibility.hidden)))...)
	if err := b.writeStandIns(messages != oldMessages); err != nil {
		return err
	}
	b.removeUnused()
	lines := []string{manifestVersion, state, messages}
	for name, source := range a.packs {
		lines = append(lines, name+" "+source)
	}
	return b.root.WriteFile(manifest, []byte(strings.Join(lines, "\n")+"\n"), 0o666)
}

// addPack returns the name that the pack has in the alternate.
func (b *build) addPack(pack *odb.Pack) (name string, err error) {
	source := filepath.Join(b.sources[slices.Index(b.store.Dirs, pack.Dir)], "pack", pack.Name)
	promisor := fsutil.Exists(source + ".promisor")
	if omitted := b.omitted[pack.Name]; len(omitted) > 0 {
		if source, err = b.copyWithout(pack, omitted); err != nil {
			return "", err
		}
	}
	name = filepath.Base(source)
	for _, extension := range []string{".pack", ".idx"} { // git looks for the index
		err := at(source+extension, func(from string) error {
			return at(b.alternateDir()+"/pack/"+name+extension, func(to string) error {
				if fsutil.Exists(to) && (b.trusted || identityOf(from) == identityOf(to)) {
					return nil
				}
				_ = os.Remove(to)
				if os.Link(from, to) == nil {
					return nil
				}
				return copyWhole(from, to)
			})
		})
		if err != nil {
			return "", err
		}
	}
	if promisor {
		err = b.root.WriteFile(path.Join(b.alternate.name, "pack", name+".promisor"), nil, 0o666)
	}
	return name, err
}

// copyWithout returns the path, less the extension, of a copy of the pack. It is made only once.
func (b *build) copyWithout(pack *odb.Pack, omitted []odb.ID) (string, error) {
	key := []string{pack.Name}
	for _, id := range omitted {
		key = append(key, string(id))
	}
	dir := path.Join(copiesDir, digest(key...))
	if found, _ := fs.Glob(b.root.FS(), dir+"/*.idx"); len(found) == 1 {
		if base := filepath.Join(b.dir, ackitDir, strings.TrimSuffix(found[0], ".idx")); fsutil.Exists(base + ".pack") {
			return base, nil
		}
	}
	b.progress.Store("copying " + pack.Name)
	if err := errors.Join(b.root.RemoveAll(dir), b.root.Mkdir(dir, 0o777)); err != nil {
		return "", err
	}
	data, err := b.root.OpenFile(dir+"/data", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return "", err
	}
	defer data.Close()
	index, err := b.root.OpenFile(dir+"/index", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return "", err
	}
	defer index.Close()
	checksum, err := pack.Without(func(id odb.ID) bool { return b.visibility.hidden[id] != "" }, data, index)
	if err := errors.Join(err, data.Sync(), index.Sync()); err != nil {
		return "", err
	}
	base := dir + "/pack-" + checksum.String()
	err = errors.Join(b.root.Rename(dir+"/data", base+".pack"), b.root.Rename(dir+"/index", base+".idx"))
	return filepath.Join(b.dir, ackitDir, base), err
}

func (b *build) writeStandIns(replace bool) error {
	b.progress.Store("writing stand-ins")
	wanted := map[string]map[string]odb.ID{}
	for _, ids := range append(slices.Collect(maps.Values(b.omitted)), b.loose) {
		for _, id := range ids {
			dir, name := path.Split(id.LoosePath())
			if wanted[dir] == nil {
				wanted[dir] = map[string]odb.ID{}
			}
			wanted[dir][name] = id
		}
	}
	for first := range 256 {
		name := fmt.Sprintf("%02x/", first)
		dir := b.alternate.name + "/" + name
		present, _ := odb.List(b.root, dir)
		for _, file := range present {
			if wanted[name][file] == "" {
				_ = b.root.Remove(dir + file)
			} else if !replace {
				delete(wanted[name], file)
			}
		}
		if len(wanted[name]) > 0 {
			if err := b.writeStandInsIn(dir, wanted[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *build) writeStandInsIn(dir string, blobs map[string]odb.ID) error {
	if err := b.root.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := b.root.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, id := range blobs {
		if err := root.WriteFile("new", odb.EncodeLoose(odb.Blob, standIn(id, b.visibility.hidden[id])), 0o644); err != nil {
			return err
		}
		if err := root.Rename("new", name); err != nil {
			return err
		}
	}
	return nil
}

// removeUnused removes outdated packs, alternates that no session has used for long, and the copies
// that no alternate links to.
func (b *build) removeUnused() {
	const keptFor = 14 * 24 * time.Hour
	files := b.root.FS()
	names, _ := fs.Glob(files, b.alternate.name+"/pack/*")
	for _, name := range names {
		if b.alternate.packs[strings.TrimSuffix(path.Base(name), path.Ext(name))] == "" {
			_ = b.root.Remove(name)
		}
	}
	names, _ = fs.Glob(files, "view-*")
	for _, name := range names {
		if info, err := b.root.Lstat(name); err == nil && name != b.alternate.name && time.Since(info.ModTime()) > keptFor {
			_ = b.root.RemoveAll(name)
		}
	}
	names, _ = odb.List(b.root, copiesDir)
	for _, name := range names {
		dir := path.Join(copiesDir, name)
		copies, _ := fs.Glob(files, dir+"/*.pack")
		if len(copies) == 1 {
			if users, _ := fs.Glob(files, "view-*/pack/"+path.Base(copies[0])); len(users) > 0 {
				continue
			}
		}
		_ = b.root.RemoveAll(dir)
	}
}

// makePlaceholder is for the readers that look before they open, and for copies of the repository.
func (b *build) makePlaceholder() {
	objects := b.store.Dirs[0]
	_ = objects.Mkdir("info", 0o777)
	if file, err := objects.OpenFile("info/alternates", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err == nil {
		_, _ = file.WriteString(placeholder) // git itself needs none
		file.Close()
	}
}

// alternatesFile returns what a session reads as objects/info/alternates.
func (r *repository) alternatesFile(real []byte) ([]byte, error) {
	line := "../" + ackitDir + "/" + r.alternate.name
	if r.sources[0] != filepath.Join(r.dir, "objects") {
		line = r.alternateDir()
	}
	return []byte(line + "\n" + strings.Replace(string(real), placeholder, "", 1)), makeDirs(r.alternateDir() + "/pack")
}
