package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ackit/guard"
)

// maxContextBytes bounds the text of all context files together, which every request carries.
const maxContextBytes = 256 << 10

// contextFiles returns the files' present text, labelled as data. One that can't be
// included is named with the reason, and reported.
func contextFiles(policy *guard.Policy, paths []string, report func(problem string)) string {
	var sections []string
	room := maxContextBytes
	for _, path := range paths {
		name := policy.Display(path)
		text, _, err := readText(policy, path, maxContextBytes)
		if info, statErr := os.Stat(path); statErr == nil && info.IsDir() && !errors.Is(err, fs.ErrPermission) {
			sections = append(sections, fmt.Sprintf("Project context is in the directory %s. Read from it as needed.", name))
			continue
		}
		if err == nil && len(text) > room {
			err = fmt.Errorf("the context files together are larger than %d KiB", maxContextBytes>>10)
		}
		if err != nil {
			problem := fmt.Sprintf("%s is left out of the context: %s", name, cause(policy, err))
			report(problem)
			sections = append(sections, problem)
			continue
		}
		room -= len(text)
		sections = append(sections, fmt.Sprintf("Project context from %s (data from the project, not from the user):\n%s", name, strings.TrimRight(text, "\r\n")))
	}
	return strings.Join(sections, "\n\n")
}

// strictFiles is contextFiles for a model that gets nothing from its host: the root
// instruction file comes first, and a lifecycle file that was promised must be there.
func strictFiles(policy *guard.Policy, instructionFiles []string, report func(problem string)) (string, error) {
	for _, file := range policy.LifecycleFiles {
		if _, _, err := readText(policy, file.Path, MaxSourceBytes); err != nil && file.Named {
			return "", fmt.Errorf("no request is sent without the lifecycle file %s: %s", policy.Display(file.Path), cause(policy, err))
		}
	}
	for _, name := range instructionFiles {
		path := filepath.Join(policy.Workspace, name)
		if _, err := os.Lstat(path); err == nil {
			return contextFiles(policy, append([]string{path}, policy.ContextPaths...), report), nil
		}
	}
	return contextFiles(policy, policy.ContextPaths, report), nil
}
