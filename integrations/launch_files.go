package integrations

import (
	"os"
	"path/filepath"

	"ackit/guard/fsutil"
)

// How a host's steps write the launch's files, and read the user's.

// WriteFile writes a file beneath Dir and returns its path.
func (l *Launch) WriteFile(name string, content []byte) (string, error) {
	path := filepath.Join(l.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, content, 0o600)
}

// IsLaunchFile returns a test for the paths that any launch of this host gives to name.
func (l *Launch) IsLaunchFile(name string) func(path string) bool {
	return func(path string) bool { return matches(path)("/**/ackit-*/*/" + l.Host.Name + "/" + name) }
}

// maxConfigBytes bounds a host's configuration file that ackit reads.
const maxConfigBytes = 16 << 20

// ReadFile reads one of the user's text files, if the policy lets the agent read it too. The path may
// start with "~/", or be relative to the working directory.
func (l *Launch) ReadFile(path string) ([]byte, error) {
	path, err := filepath.Abs(l.Host.Locate(path, l.Env))
	if err != nil {
		return nil, err
	}
	file, err := l.Policy.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := fsutil.ReadAll(file, maxConfigBytes)
	return fsutil.Decode(content), err
}
