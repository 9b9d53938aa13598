// Package tracked finds the guarded files that git tracks. In landlock mode, which can't serve a view
// of the repository, history reveals them.
package tracked

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
)

const (
	maxReported = 3
	// maxLiterals is where asking the policy about every file becomes the quicker way.
	maxLiterals = 64
)

// Limits says what landlock mode loses in a repository.
func Limits(policy *guard.Policy) []string {
	if policy.Repository == nil || policy.Git == guard.GitHidden {
		return nil
	}
	return []string{
		"Git's history reveals every guarded file that was ever committed, and git can't update a protected file.",
		"A nested repository or a rebase's list of commands can be made to run a program when you use git outside.",
	}
}

// Warning says which guarded paths are in the index and what to do about it, or is empty.
func Warning(policy *guard.Policy) string {
	if policy.Repository == nil || policy.Git == guard.GitHidden {
		return ""
	}
	paths, more := guardedPaths(policy)
	if len(paths) == 0 {
		return ""
	}
	for i, path := range paths {
		paths[i] = policy.Display(path)
	}
	list := strings.Join(paths, ", ")
	if more {
		list += " and more"
	}
	return fmt.Sprintf("landlock mode can't hide git's history, which holds guarded files: %s. `git show` and `git log -p` reveal them, "+
		"and git can't stage or check out changes there. Use another mode, or set \"git\": \"hidden\"", list)
}

// guardedPaths returns the first few tracked files that are guarded, each as its
// outermost guarded directory where there is one.
func guardedPaths(policy *guard.Policy) (paths []string, more bool) {
	top, candidates := policy.Repository.Top, newPrefilter(policy)
	index, err := policy.Repository.ReadIndex()
	if err != nil {
		return nil, false
	}
	for _, entry := range index.Entries {
		path := top + "/" + strings.TrimSuffix(entry.Path, "/")
		if slices.ContainsFunc(paths, func(found string) bool { return guard.Within(path, found) }) {
			continue
		}
		isGuarded := candidates.passes(path) && !policy.Check(guard.Read, path).Allowed
		if !isGuarded && entry.IsDirectory() && mayHoldGuarded(policy, path) {
			isGuarded, path = true, path+"/**"
		}
		if !isGuarded {
			continue
		}
		if len(paths) == maxReported {
			return paths, true
		}
		for dir := filepath.Dir(path); len(dir) > len(top) && !policy.Check(guard.Read, dir).Allowed; dir = filepath.Dir(dir) {
			path = dir
		}
		paths = append(paths, path)
	}
	return paths, false
}

// mayHoldGuarded is for a directory outside a sparse checkout, whose files the index does not list.
func mayHoldGuarded(policy *guard.Policy, dir string) bool {
	for rule := range policy.Beneath(dir) {
		if rule.Effect.Hides() && rule.Origin != guard.BuiltIn && rule.Origin != guard.Marker {
			return true
		}
	}
	return false
}

// A prefilter spares a launch in a huge repository one full decision for each file.
type prefilter struct {
	top      string
	literals []string // a path that a rule guards contains one of these
	marked   map[string]bool
}

func newPrefilter(policy *guard.Policy) *prefilter {
	s := &prefilter{top: policy.Repository.Top, marked: map[string]bool{}}
	for _, rule := range policy.Rules {
		if rule.Effect.Hides() && rule.Origin != guard.BuiltIn {
			s.literals = append(s.literals, longestLiteral(rule))
		}
	}
	if policy.FoldCase || len(s.literals) > maxLiterals {
		s.literals = []string{""}
	}
	return s
}

// longestLiteral returns the longest literal piece of the rule's glob, or else its path.
func longestLiteral(rule guard.Rule) string {
	pieces := strings.FieldsFunc(rule.Glob, func(r rune) bool { return strings.ContainsRune("*?/", r) })
	if len(pieces) == 0 || strings.ContainsAny(rule.Glob, `[{\`) {
		return rule.Path
	}
	return slices.MaxFunc(pieces, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
}

func (s *prefilter) passes(path string) bool {
	return slices.ContainsFunc(s.literals, func(literal string) bool { return strings.Contains(path, literal) }) || s.underMarker(path)
}

func (s *prefilter) underMarker(path string) bool {
	if len(path) <= len(s.top) {
		return false
	}
	dir := path[:strings.LastIndexByte(path, '/')]
	marked, known := s.marked[dir]
	if !known {
		_, err := os.Lstat(dir + "/" + guard.MarkerName)
		marked = err == nil || s.underMarker(dir)
		s.marked[dir] = marked
	}
	return marked
}
