package integrations

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"ackit/guard/fsutil"
)

// How a host's steps write the launch's files, and read the user's.

// writeFile writes a file beneath Dir and returns its path.
func (l *Launch) writeFile(name string, content []byte) (string, error) {
	path := filepath.Join(l.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, content, 0o600)
}

// isLaunchFile returns a test for the paths that any launch of this host gives to name.
func (l *Launch) isLaunchFile(name string) func(path string) bool {
	return func(path string) bool { return matches(path)("/**/ackit-*/*/" + l.Host.Name + "/" + name) }
}

// mergeFile is writeFile for a file that several steps add to. Objects merge, lists are
// joined, and otherwise the later value stands.
func (l *Launch) mergeFile(name string, value any) (string, error) {
	before, err := os.ReadFile(filepath.Join(l.Dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return l.writeFile(name, jsonFile(mergeJSON(before, jsonFile(value))))
}

// maxConfigBytes bounds a host's configuration file that ackit reads.
const maxConfigBytes = 16 << 20

// readFile reads one of the user's files, if the policy lets the agent read it too. The path may
// start with "~/", or be relative to the working directory.
func (l *Launch) readFile(path string) ([]byte, error) {
	path, err := filepath.Abs(l.Host.Locate(path, l.Env))
	if err != nil {
		return nil, err
	}
	file, err := l.Policy.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxConfigBytes+1))
	if len(content) > maxConfigBytes {
		return nil, fmt.Errorf("%s is larger than %d MiB", fsutil.Printable(path), maxConfigBytes>>20)
	}
	return content, err
}

// readSettings decodes one of the host's files. One that the host will not find, or may not read, is empty.
func (l *Launch) readSettings(path string, decode func(content []byte) error) error {
	content, err := l.readFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || err == nil && len(content) == 0 {
		return nil
	}
	if err == nil {
		err = decode(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.Policy.Display(l.Host.Locate(path, l.Env)), err)
	}
	return nil
}

// readJSONSettings is readSettings for JSON. Members that the file lacks keep their values.
func (l *Launch) readJSONSettings(path string, into any) error {
	return l.readSettings(path, func(content []byte) error {
		content, err := standardJSON(content)
		if err != nil {
			return err
		}
		return json.Unmarshal(content, into)
	})
}
