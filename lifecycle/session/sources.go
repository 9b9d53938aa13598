package session

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/lifecycle"
)

// MaxSourceBytes bounds a file that is parsed for blocks.
const MaxSourceBytes = 4 << 20

// Sources are what the trusted files declared when they were read.
type Sources struct {
	Blocks      []lifecycle.Block
	Diagnostics []lifecycle.Diagnostic
	// Unreadable says, printably, why a source could not be used.
	Unreadable []string
	// Declaring are the files that declare blocks, under their own names and their real ones.
	Declaring []string

	instructionFiles []string
	instructions     []lifecycle.Document
	skipped          map[string]bool   // the sources behind Unreadable
	copyOf           map[string]string // for a file with the text of an earlier one, that one's name
}

// ReadSources reads the lifecycle files, then the hosts' instruction files in the workspace's root.
func ReadSources(policy *guard.Policy, instructionFiles []string) *Sources {
	files := slices.Clone(policy.LifecycleFiles)
	for _, name := range instructionFiles {
		files = append(files, guard.LifecycleFile{Path: filepath.Join(policy.Workspace, name)})
	}
	s := &Sources{instructionFiles: instructionFiles, skipped: map[string]bool{}, copyOf: map[string]string{}}
	var documents []lifecycle.Document
	seen := map[string]string{}
	for i, file := range files {
		name := policy.Display(file.Path)
		text, real, err := readText(policy, file.Path, MaxSourceBytes)
		if errors.Is(err, fs.ErrNotExist) && !file.Named {
			continue
		} else if err != nil {
			s.skipped[name] = true
			s.Unreadable = append(s.Unreadable, fmt.Sprintf("no context blocks are loaded from %s: %s", name, cause(policy, err)))
			continue
		}
		document := lifecycle.Parse(name, text)
		if len(document.Blocks) > 0 {
			s.Declaring = append(s.Declaring, file.Path, real)
		}
		if earlier, ok := seen[text]; ok {
			s.copyOf[name] = earlier // CLAUDE.md is often a link to AGENTS.md, which is no conflict
			continue
		}
		seen[text] = name
		documents = append(documents, document)
		if i >= len(policy.LifecycleFiles) {
			s.instructions = append(s.instructions, document)
		}
	}
	s.Blocks, s.Diagnostics = lifecycle.Merge(documents...)
	s.Declaring = slices.Compact(s.Declaring)
	return s
}

// Problems returns printable lines for the user.
func (s *Sources) Problems() []string {
	const shown = 10
	problems := slices.Clone(s.Unreadable)
	for _, diagnostic := range s.Diagnostics[:min(shown, len(s.Diagnostics))] {
		problems = append(problems, fsutil.Printable(diagnostic.String()))
	}
	if more := len(s.Diagnostics) - shown; more > 0 {
		problems = append(problems, fmt.Sprintf("and %d more; see `ackit context lint`", more))
	}
	return problems
}

// sourcePath undoes [guard.Policy.Display], by which a block names its source.
func sourcePath(policy *guard.Policy, source string) string {
	if rest, ok := strings.CutPrefix(source, "~/"); ok {
		return filepath.Join(policy.Home, rest)
	}
	if filepath.IsAbs(source) {
		return source
	}
	return filepath.Join(policy.Workspace, source)
}

// readText reads a file that the policy lets the agent read, and returns its real path too.
func readText(policy *guard.Policy, path string, limit int) (text, real string, err error) {
	if _, err := os.Lstat(path); err != nil {
		return "", "", err // a file that is not there is not a refusal, wherever it would be
	}
	file, err := policy.Open(path)
	if err != nil {
		return "", "", err
	}
	defer file.Close()
	text, err = fsutil.ReadText(file, limit)
	return text, file.Name(), err
}

// cause says printably, without the path, why a file could not be read.
func cause(policy *guard.Policy, err error) string {
	if refusal, ok := errors.AsType[*guard.Refusal](err); ok {
		return policy.Reason(refusal.Decision)
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fsutil.Printable(err.Error())
}
