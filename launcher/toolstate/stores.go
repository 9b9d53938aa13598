// Package toolstate gives everyday programs a place for the state that they may not keep in its
// usual one, because the user's own programs would trust it.
package toolstate

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// maxIndexBytes bounds a file that is copied into a private store.
const maxIndexBytes = 16 << 20

// Stores prepares the private stores, and returns the variables that name them. A store that the
// policy makes writable is used as it is, and so are all if there is no place for private ones.
func Stores(policy *guard.Policy, environ []string) (variables []string) {
	// Sessions write there, so nothing may lead out of it.
	root, err := os.OpenRoot(guard.StoresDir(environ))
	if err != nil {
		return nil
	}
	defer root.Close()
	for _, store := range guard.Stores(environ) {
		if policy.Check(guard.Write, store.Real).Allowed {
			continue
		}
		variables = append(variables, store.Variable+"="+filepath.Join(root.Name(), store.Name))
		if !fsutil.IsDir(store.Real) || root.MkdirAll(store.Name, 0o700) != nil {
			continue
		}
		// What fails here, the tool downloads again.
		linkInstalled(root, store)
		for _, name := range store.Copied {
			copyIfNewer(policy, root, filepath.Join(store.Real, name), filepath.Join(store.Name, name))
		}
	}
	return slices.Concat(variables, bazelRoot(policy, root.Name()), pnpmHome(policy, environ, root.Name()))
}

// linkInstalled links what the real store has and the private one lacks, and unlinks what it has lost.
func linkInstalled(root *os.Root, store guard.Store) {
	if store.Linked == "" {
		return
	}
	private, _ := fs.Glob(root.FS(), filepath.Join(store.Name, store.Linked))
	for _, name := range private {
		if target, err := root.Readlink(name); err == nil && filepath.IsAbs(target) && !fsutil.Exists(target) {
			_ = root.Remove(name)
			_ = root.Remove(filepath.Dir(name)) // if that was all of it
		}
	}
	installed, _ := fs.Glob(os.DirFS(store.Real), store.Linked)
	for _, name := range installed {
		if _, err := os.Readlink(filepath.Join(store.Real, filepath.Dir(name))); err == nil && filepath.Dir(name) != "." {
			name = filepath.Dir(name) // an alias stays one
		}
		link := filepath.Join(store.Name, name)
		if _, err := root.Lstat(link); err != nil && root.MkdirAll(filepath.Dir(link), 0o700) == nil {
			_ = root.Symlink(filepath.Join(store.Real, name), link)
		}
	}
}

func copyIfNewer(policy *guard.Policy, root *os.Root, from, to string) {
	original, err := os.Stat(from)
	if err != nil {
		return
	}
	if copied, err := root.Lstat(to); err == nil && !original.ModTime().After(copied.ModTime()) {
		return
	}
	file, err := policy.Open(from)
	if err != nil {
		return
	}
	defer file.Close()
	content, err := fsutil.ReadAll(file, maxIndexBytes)
	temporary := to + "." + rand.Text()
	if err == nil && (root.WriteFile(temporary, content, 0o600) != nil || root.Rename(temporary, to) != nil) {
		_ = root.Remove(temporary)
	}
}
