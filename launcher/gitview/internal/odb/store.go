package odb

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"ackit/guard/git"
)

// A Store is a repository's object directory and its alternates. Any number of Readers may use it
// at once, but none during Refresh.
type Store struct {
	Format git.ObjectFormat
	Dirs   []*os.Root
	Packs  []*Pack
}

// OpenFile opens a regular file beneath dir. It never waits for a FIFO.
func OpenFile(dir *os.Root, name string) (*os.File, error) {
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, &fs.PathError{Op: "open", Path: name, Err: syscall.EINVAL}
	}
	return file, nil
}

// List returns the sorted names in a directory, or none if it is missing.
func List(dir *os.Root, name string) ([]string, error) {
	file, err := dir.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(0)
	slices.Sort(names)
	return names, err
}

// Refresh opens the packs that have come, and closes those that have gone.
func (s *Store) Refresh() error {
	var packs []*Pack
	var errs []error
	for _, dir := range s.Dirs {
		names, err := List(dir, "pack")
		errs = append(errs, err)
		for _, file := range names {
			name, isIndex := strings.CutSuffix(file, ".idx")
			if !isIndex || strings.HasPrefix(name, ".tmp-") {
				continue
			}
			switch pack, err := s.openPack(dir, name); {
			case err == nil:
				packs = append(packs, pack)
			case !errors.Is(err, fs.ErrNotExist):
				errs = append(errs, fmt.Errorf("%s: %w", file, err))
			}
		}
	}
	for _, pack := range s.Packs {
		if !slices.Contains(packs, pack) {
			pack.Close()
		}
	}
	s.Packs = packs
	return errors.Join(errs...)
}

func (s *Store) openPack(dir *os.Root, name string) (*Pack, error) {
	if i := slices.IndexFunc(s.Packs, func(p *Pack) bool { return p.Dir == dir && p.Name == name }); i >= 0 {
		return s.Packs[i], nil
	}
	index, err := OpenFile(dir, "pack/"+name+".idx")
	if err != nil {
		return nil, err
	}
	defer index.Close()
	data, err := OpenFile(dir, "pack/"+name+".pack")
	if err != nil {
		return nil, err
	}
	defer data.Close()
	pack, err := OpenPack(s.Format, index, data)
	if err != nil {
		return nil, err
	}
	pack.Dir, pack.Name = dir, name
	return pack, nil
}

// Has reports whether the object is in a known pack, or loose.
func (s *Store) Has(id ID) bool {
	if slices.ContainsFunc(s.Packs, func(p *Pack) bool { return p.Has(id) }) {
		return true
	}
	return slices.ContainsFunc(s.Dirs, func(dir *os.Root) bool {
		_, err := dir.Lstat(id.LoosePath())
		return err == nil
	})
}

// Close releases the packs and the directories.
func (s *Store) Close() {
	for _, pack := range s.Packs {
		pack.Close()
	}
	for _, dir := range s.Dirs {
		dir.Close()
	}
	s.Packs, s.Dirs = nil, nil
}
