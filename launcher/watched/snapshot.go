package watched

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/integrations/hosts"
)

// maxFileBytes bounds a settings file.
const maxFileBytes = 64 << 20

// programsOf returns the program settings of the agent whose watched file a rule covers.
func programsOf(rule guard.Rule) (programs integrations.ProgramSettings, ok bool) {
	if rule.Effect != guard.Watched || rule.Code {
		return programs, false
	}
	host, err := hosts.Lookup(rule.Agent)
	if err != nil {
		return programs, false
	}
	return host.Programs, true
}

// A Snapshot holds a digest of the program settings in each watched file. It finds changes to files
// in a format that ackit can't judge.
type Snapshot map[string]string

// Take reads the watched files.
func Take(policy *guard.Policy) Snapshot {
	snapshot := Snapshot{}
	for _, rule := range policy.Rules {
		programs, ok := programsOf(rule)
		if !ok {
			continue
		}
		_ = fs.WalkDir(os.DirFS("/"), rule.Path[1:], func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				snapshot["/"+name] = digest(policy, programs, "/"+name)
			}
			return nil // what can't be listed has no settings
		})
	}
	return snapshot
}

// digest covers the whole of a file that does not parse, so that any change to it counts.
func digest(policy *guard.Policy, programs integrations.ProgramSettings, path string) string {
	content, err := readFile(policy, path)
	if err != nil {
		return err.Error()
	}
	settings, err := programs.Find(path, content)
	if errors.Is(err, integrations.ErrUnknownFormat) { // some agents give their JSON files no extension
		settings, err = programs.Find(path+".json", content)
	}
	switch {
	case err == nil && len(settings) == 0:
		return ""
	case err == nil:
		content = fmt.Appendf(nil, "%q", settings) // in the order of the keys
	}
	return fmt.Sprintf("%x", sha256.Sum256(content))
}

// ChangedIn lists the files whose program settings differ in a later snapshot.
func (s Snapshot) ChangedIn(later Snapshot) (paths []string) {
	all := maps.Clone(s)
	maps.Copy(all, later)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(path string) bool { return s[path] == later[path] })
}

// readFile reads what the session could read too. A missing file is empty.
func readFile(policy *guard.Policy, path string) ([]byte, error) {
	file, err := policy.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return fsutil.ReadAll(file, maxFileBytes)
}
