package guard

import (
	"path/filepath"
	"strings"
)

// backupSuffixes are what editors, patch, merges and people add to the name of a copy.
var backupSuffixes = []string{"~", ".bak", ".backup", ".old", ".orig", ".save", ".rej", "___jb_tmp___", "___jb_old___"}

// originalsOf returns the names that a swap or backup file may be a copy of. Most names have none.
func originalsOf(name string) []string {
	// Emacs numbers its backups ".~1~", and nano ".save.1".
	if i := strings.LastIndexByte(name, '.'); i > 0 && i < len(name)-1 {
		isNumbered := strings.Trim(name[i+1:], "0123456789") == "" && strings.HasSuffix(name[:i], ".save")
		if isNumbered || name[i+1] == '~' && strings.HasSuffix(name, "~") {
			return []string{strings.TrimSuffix(name[:i], ".save")}
		}
	}
	extension := filepath.Ext(name)
	stem := strings.TrimSuffix(name, extension)
	isVimSwap := len(extension) == 4 && extension[:3] == ".sw" && 'a' <= extension[3] && extension[3] <= 'p'
	switch {
	case isVimSwap && !strings.HasPrefix(stem, ".") && !strings.HasPrefix(stem, "%") && extension < ".swm":
		return nil // such as movie.swf
	case isVimSwap, extension == ".un~", extension == ".kate-swp":
		// These hide the copy with a dot, unless it has one.
		return []string{stem, strings.TrimPrefix(stem, ".")}
	case len(name) > 2 && name[0] == '#' && name[len(name)-1] == '#':
		return []string{name[1 : len(name)-1]}
	}
	for _, suffix := range backupSuffixes {
		if original, found := strings.CutSuffix(name, suffix); found {
			return []string{original}
		}
	}
	return nil
}

// originalPaths returns the paths that a path may be an everyday copy of.
func originalPaths(path string) (originals []string) {
	end := 0
	for name := range components(path) {
		end += 1 + len(name)
		for _, original := range originalsOf(name) {
			if strings.Trim(original, ".") == "" {
				continue
			}
			originals = append(originals, path[:end-len(name)]+original+path[end:])
			// In a directory for all backups, Vim spells the whole path with "%", and Emacs with "!".
			if original[0] == '%' || original[0] == '!' {
				originals = append(originals, filepath.Clean(strings.ReplaceAll(original, original[:1], "/")))
			}
		}
	}
	return originals
}

// guardOfOriginal returns the guard that covers the file of which name is an editor's copy, unless
// an exception frees the copy itself.
func (p *Policy) guardOfOriginal(request Request, name string, m match) *Rule {
	// Each further copy, as in ".env.bak~", doubles the names to judge.
	const maxNames = 32
	names := originalPaths(name)
	for i := 0; i < min(len(names), maxNames); i++ {
		original := p.match(names[i])
		for _, h := range p.withNested(original, names[i], request).hits {
			isDirectory := request.Kind == Directory || request.Kind == NewDirectory || h.depth < original.depth
			if !h.Effect.Hides() || h.Origin == Marker || original.exceptionTo(h, Read, isDirectory) != nil {
				continue
			}
			rule := *h.Rule
			if m.exceptionTo(hit{h.Rule, min(h.depth, m.depth)}, Read, isDirectory) == nil {
				rule.Effect, rule.Why = Guard, "it covers swap and backup files too"
				return &rule
			}
		}
		names = append(names, originalPaths(names[i])...)
	}
	return nil
}
