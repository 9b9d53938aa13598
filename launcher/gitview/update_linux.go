package gitview

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/guard/files"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
)

// A displacement is the uncommitted state of a protected file that a checkout replaced.
type displacement struct {
	version     odb.File // with no id if the file was missing
	replacement odb.ID
}

// apply gives protected files their versions, and removes those that have no id. It checks all before
// it changes any.
func (c *command) apply(w worktree, real *index, versions []odb.File) error {
	if len(versions) == 0 {
		return nil
	}
	versionCheck := w.newVersionCheck(c)
	var written []odb.File
	for _, version := range versions {
		if !w.mayUpdate(versionCheck.judge, version.Path) {
			return fmt.Errorf("%s is protected, and this checkout may not change it", w.display(version.Path))
		}
		if version.ID != "" {
			written = append(written, version)
		}
	}
	if err := versionCheck.checkProtected(slices.Clone(written)); err != nil {
		return err
	}
	if err := w.checkDestinations(written); err != nil {
		return err
	}
	if err := w.displace(real, versions); err != nil {
		return err
	}
	// What protects other files, or says how they are written, comes first and goes last.
	rank := func(version odb.File) int {
		name := filepath.Base(version.Path)
		isRule := name == guard.MarkerName || name == guard.PolicyFileName || name == ".gitattributes"
		switch {
		case isRule && version.ID != "":
			return 0
		case version.ID == "" && (!isRule || name == ".gitattributes"):
			return 1
		case version.ID != "":
			return 2
		}
		return 3
	}
	slices.SortFunc(versions, func(a, b odb.File) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a.Path, b.Path)) })
	for len(versions) > 0 {
		end := slices.IndexFunc(versions, func(version odb.File) bool { return rank(version) != rank(versions[0]) })
		if end < 0 {
			end = len(versions)
		}
		if err := c.writeAll(w, versions[:end]); err != nil {
			return err
		}
		versions = versions[end:]
	}
	return nil
}

// checkDestinations makes sure that hidden content goes only where the policy guards it now.
func (w worktree) checkDestinations(versions []odb.File) error {
	decide := w.view.policy().Decider()
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if err := w.refreshLocked(); err != nil {
		return err
	}
	for _, version := range versions {
		if w.isHidden(version.ID) && decide(guard.Request{Op: guard.Read, Path: w.path(version.Path)}).Allowed {
			return fmt.Errorf("%s would get content that is hidden from this session", w.display(version.Path))
		}
	}
	return w.open()
}

// displace keeps the uncommitted content of the files that are about to change, or else refuses.
func (w worktree) displace(real *index, versions []odb.File) error {
	var staged []git.Entry
	for _, version := range versions {
		if entry, found := real.find(version.Path); found {
			staged = append(staged, entry)
		}
	}
	compare, policy := w.compare(), w.view.policy()
	unchanged := compare.unchanged(staged, real)
	versions = slices.DeleteFunc(slices.Clone(versions), func(version odb.File) bool { return unchanged[version.Path] })
	isThere := compare.matching(versions)
	var kept []odb.File
	var replacements []odb.ID
	for _, version := range versions {
		path, file := w.path(version.Path), w.lstat(version.Path)
		entry, isTracked := real.find(version.Path)
		switch isOwn := w.view.own.has(path); {
		case isThere[version.Path] || file.mode == git.ModeDirectory:
		case file.mode == 0:
			if isTracked {
				w.view.displaced.Store(path, displacement{version: odb.File{Path: version.Path}, replacement: version.ID})
			}
		case isGuarded(policy, path) && !isOwn:
			return fmt.Errorf("%s is guarded, and has changes of the user's that would be lost", w.display(version.Path))
		case !isTracked && version.ID == "" && !isOwn:
			return fmt.Errorf("%s is protected and untracked, so git can't remove it", w.display(version.Path))
		default:
			kept = append(kept, odb.File{Path: version.Path, Mode: compare.modeOf(file, entry.Mode)})
			replacements = append(replacements, version.ID)
		}
	}
	kept, err := w.storeFiles(kept)
	for i, version := range kept {
		w.view.displaced.Store(w.path(version.Path), displacement{version, replacements[i]})
		err = cmp.Or(err, w.keepCopy(version))
	}
	return err
}

// keepCopy saves a readable file in ackit's state, where `git gc` does not reach. A guarded one is the
// output of a task, and stays only in the store.
func (w worktree) keepCopy(version odb.File) error {
	path := w.path(version.Path)
	if isGuarded(w.view.policy(), path) {
		return nil
	}
	content, err := w.readFile(version.Path)
	if err != nil {
		return err
	}
	kept := filepath.Join(w.stateDir, "displaced", version.ID.String()[:12], version.Path)
	if err := errors.Join(os.MkdirAll(filepath.Dir(kept), 0o700), os.WriteFile(kept, content, 0o600)); err != nil {
		return fmt.Errorf("can't keep the uncommitted content of %s: %w", w.display(version.Path), err)
	}
	w.view.options.Log(fmt.Sprintf("git replaced the uncommitted content of %s; a copy is at %s", w.display(version.Path), w.view.policy().Display(kept)))
	return nil
}

func (c *command) writeAll(w worktree, versions []odb.File) error {
	conversions, err := w.conversions(slices.DeleteFunc(slices.Clone(versions), func(version odb.File) bool { return version.ID == "" }))
	if err != nil {
		return err
	}
	for _, version := range versions {
		var content []byte
		if version.ID != "" {
			w.mutex.Lock()
			content, err = w.store.NewReader().Read(version.ID, odb.Blob)
			w.mutex.Unlock()
		}
		if err == nil {
			content, err = w.toFile(conversions[version.Path], content)
		}
		if err == nil {
			err = c.write(w, version, content)
		}
		if err != nil {
			return fmt.Errorf("%s can't be updated: %w", w.display(version.Path), err)
		}
	}
	return nil
}

func (c *command) beforeChange(path string) {
	c.view.options.BeforeChange(path)
	for j := range c.journals {
		j.keep(path, replaced, true)
	}
}

// write changes one file, which has passed every check.
func (c *command) write(w worktree, version odb.File, content []byte) error {
	path := w.path(version.Path)
	if version.ID != "" && content == nil {
		content = []byte{}
	}
	if err := (files.Workspace{Policy: c.view.policy()}).BeforeCheckout(path, content); err != nil {
		return err
	}
	if w.lstat(version.Path).mode == git.ModeDirectory {
		if err := c.removeEmptyTree(path); err != nil {
			return err
		}
	}
	c.beforeChange(path)
	var err error
	if version.ID == "" {
		if err = at(path, unix.Unlink); isMissing(err) {
			err = nil
		}
	} else {
		err = c.view.put(path, version.Mode, content)
	}
	if err != nil {
		return err
	}
	if c.written == nil {
		c.written = map[string]bool{}
	}
	c.written[path] = true
	c.claimVersion(path, version.ID)
	if version.ID != "" {
		c.view.hashes.Store(path, knownHash{stampOf(path), version.ID, true})
	}
	return nil
}

// removeEmptyTree makes room for a file.
func (c *command) removeEmptyTree(dir string) error {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.IsDir() {
			if err := c.removeEmptyTree(filepath.Join(dir, entry.Name())); err != nil {
				return err
			}
		}
	}
	return c.removeDirectoryNow(dir)
}

func (v *View) put(path string, mode uint32, content []byte) error {
	perm := fs.FileMode(0o666)
	if mode == git.ModeExecutable {
		perm = 0o777
	}
	var file string
	var err error
	if mode != git.ModeSymlink {
		file, err = v.scratch().write(bytes.NewReader(content), perm)
	} else if file, err = v.scratch().newName(); err == nil {
		err = at(file, func(name string) error { return os.Symlink(string(content), name) })
	}
	if err != nil {
		return err
	}
	to, err := pin(path)
	if err != nil {
		return err
	}
	defer unpin(to)
	return v.moves.moveIn(v.policy(), file, to)
}
