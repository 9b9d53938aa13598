package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"ackit/guard"
)

// siblingGrants are the rules of Landlock mode. Landlock can only grant, and a grant covers a whole
// tree, so a protected path is left out by granting its siblings, and those of each ancestor.
type siblingGrants struct {
	policy *guard.Policy
	survey *guard.Survey
	abi    int
	grants []grant
	frozen []string
}

type grant struct {
	path   string
	rights landlock.AccessFSSet
}

// access is a pair of facts, one about reading and one about writing.
type access struct{ read, write bool }

func grantSiblings(policy *guard.Policy, abi int) *siblingGrants {
	s := &siblingGrants{policy: policy, survey: policy.NewSurvey(), abi: abi}
	s.grants = s.visit("/", fs.ModeDir, &s.frozen).below
	slices.Sort(s.frozen)
	return s
}

func (s *siblingGrants) rules() []landlock.Rule {
	rules := make([]landlock.Rule, len(s.grants))
	for i, g := range s.grants {
		rules[i] = landlock.PathAccess(known(g.rights, s.abi), g.path).IgnoreIfMissing()
	}
	return rules
}

// A subtree is what a visit found.
type subtree struct {
	whole access  // it holds for everything in the tree
	below []grant // what to grant if no ancestor is granted
}

func (s *siblingGrants) visit(path string, mode fs.FileMode, frozen *[]string) subtree {
	kind := guard.KindOf(mode)
	allowed := access{
		s.policy.Decide(guard.Request{Op: guard.Read, Path: path, Kind: kind}).Allowed,
		s.policy.Decide(guard.Request{Op: guard.Write, Path: path, Kind: kind}).Allowed,
	}
	if mode&fs.ModeDevice != 0 && !allowed.write {
		info, err := os.Stat(path)
		allowed.read = allowed.read && err == nil && mode&fs.ModeCharDevice != 0 && info.Mode().Perm()&0o004 != 0
	}
	tree := subtree{whole: allowed}
	if kind == guard.Directory {
		s.visitEntries(path, allowed, &tree, frozen)
	}

	var rights landlock.AccessFSSet
	if tree.whole.read {
		rights |= ll.AccessFSReadFile
	}
	if tree.whole.write {
		rights |= fileWrites
		if kind == guard.Directory {
			rights |= entryWrites
		}
	} else if allowed.write && kind == guard.Directory {
		*frozen = append(*frozen, path)
	}
	// A grant on a symlink would go to its target.
	if rights != 0 && kind != guard.Symlink {
		tree.below = append(slices.DeleteFunc(tree.below, func(g grant) bool { return g.rights&^rights == 0 }), grant{path, rights})
	}
	return tree
}

func (s *siblingGrants) visitEntries(dir string, allowed access, tree *subtree, frozen *[]string) {
	differs := dir == "/" || guard.Within(dir, "/dev") && !allowed.write // devices are judged by their type
	for rule := range s.policy.Beneath(dir) {
		switch {
		case !rule.Effect.Restricts():
			differs = differs || !allowed.read || !allowed.write && grantsWrites(rule)
		case rule.Effect.Hides() && allowed.read || allowed.write:
			differs = true
			// A literal rule holds for a path that appears later, so its ancestors get no grant.
			if rule.Glob == "" && rule.Effect != guard.Shield && rule.Effect != guard.Limit && s.refuses(guard.Write, rule.Path) {
				tree.whole.write = false
				if rule.Effect.Hides() && rule.Origin != guard.BuiltIn && s.refuses(guard.Read, rule.Path) {
					tree.whole.read = false
				}
			}
		}
	}
	// If the directory itself can't be granted, each entry needs a grant of its own.
	if !differs || tree.whole == allowed && s.survey.IsUniform(dir) {
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		tree.whole = access{}
	}
	for _, entry := range entries {
		child := s.visit(filepath.Join(dir, entry.Name()), entry.Type(), frozen)
		tree.below = append(tree.below, child.below...)
		// What a symlink leads to is judged where it lies.
		tree.whole.read = tree.whole.read && (child.whole.read || entry.Type() == fs.ModeSymlink)
		tree.whole.write = tree.whole.write && child.whole.write
	}
}

func (s *siblingGrants) refuses(op guard.Op, path string) bool {
	return !s.policy.Decide(guard.Request{Op: op, Path: path}).Allowed
}

// existing returns the paths that a rule names now.
func existing(rule guard.Rule) (paths []string) {
	if rule.Glob == "" {
		if _, err := os.Stat(rule.Path); err == nil {
			paths = append(paths, rule.Path)
		}
		return paths
	}
	matches, _ := doublestar.Glob(os.DirFS(rule.Path), rule.Glob)
	for _, match := range matches {
		paths = append(paths, filepath.Join(rule.Path, match))
	}
	return paths
}
