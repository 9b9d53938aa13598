package guard

import (
	"path/filepath"
	"strings"
)

// maxOriginals bounds the names to judge for one path. Each further copy, as in ".env.bak~", adds some.
const maxOriginals = 32

// originalsOf returns the names that a swap or backup file may be a copy of. Most names have none.
func originalsOf(name string) []string {
	extension := filepath.Ext(name)
	stem := name[:len(name)-len(extension)]
	isVimSwap := len(extension) == 4 && extension[:3] == ".sw" && 'a' <= extension[3] && extension[3] <= 'p'
	switch extension {
	case ".bak", ".backup", ".old", ".orig", ".save", ".rej":
		return []string{stem}
	}
	switch last := name[len(name)-1]; {
	case isVimSwap && name[0] != '.' && name[0] != '%' && extension < ".swm":
		return nil // such as movie.swf
	case isVimSwap, extension == ".un~", extension == ".kate-swp":
		// These hide the copy with a dot, unless it has one.
		return []string{stem, strings.TrimPrefix(stem, ".")}
	case last == '~' && len(extension) > 2 && extension[1] == '~': // Emacs's ".~1~"
		return []string{stem}
	case last == '~':
		return []string{name[:len(name)-1]}
	case last == '#' && name[0] == '#':
		return []string{strings.Trim(name, "#")}
	case '0' <= last && last <= '9' && strings.HasSuffix(stem, ".save"): // nano's ".save.1"
		return []string{strings.TrimSuffix(stem, ".save")}
	case last == '_' && (strings.HasSuffix(name, "___jb_tmp___") || strings.HasSuffix(name, "___jb_old___")):
		return []string{name[:len(name)-len("___jb_tmp___")]}
	}
	return nil
}

// originalPaths returns the paths that a path may be an everyday copy of.
func originalPaths(path string) (originals []string) {
	for end := len(path); end > 1 && len(originals) < maxOriginals; end = strings.LastIndexByte(path[:end], '/') {
		name := path[strings.LastIndexByte(path[:end], '/')+1 : end]
		if name == "" {
			continue
		}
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
	names := originalPaths(name)
	for i := 0; i < min(len(names), maxOriginals); i++ {
		original := p.match(names[i])
		for _, h := range p.withNested(original, names[i], request).hits {
			isDirectory := request.Kind == Directory || request.Kind == NewDirectory || h.depth < original.depth
			if !h.Effect.Hides() || h.ID == LoginSettingsRule && !holdsLogin(name) || h.Origin == Marker || original.exceptionTo(h, Read, isDirectory) != nil {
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
