package starter

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/jsonc"
)

const maxListBytes = 1 << 20

// ignoreFiles have the syntax of .gitignore.
var ignoreFiles = []string{
	".cursorignore", ".aiignore", ".aiexclude", ".geminiignore", ".crushignore",
	".aiderignore", ".claudeignore", ".clineignore", ".codeiumignore", ".continueignore", ".kilocodeignore", ".qwenignore", ".rooignore",
}

func readIgnoreFile(workspace, name string) *List {
	list := &List{File: name}
	file, err := fsutil.OpenRegular(filepath.Join(workspace, name), 0)
	if err != nil {
		list.fault = err
		return list
	}
	defer file.Close()
	text, err := fsutil.ReadText(file, maxListBytes)
	list.fault = err
	dir := literal(path.Dir(name))
	if err == nil && path.Base(name) == ".aiexclude" && strings.TrimSpace(text) == "" {
		// Gemini Code Assist takes an empty one to hide its whole directory.
		list.rules = []listRule{{written: "(empty)", pattern: dir, effect: guard.Guard}}
	}
	for _, line := range strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' }) {
		line, _, _ = strings.Cut(strings.ReplaceAll(line, "\t", " "), " #")
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		pattern, negated := strings.CutPrefix(line, "!")
		rule := ignoreRule(dir, pattern)
		if rule.written = line; negated {
			rule.effect = guard.Except
		}
		rule.noise = !negated && isNoise(rule.pattern)
		list.rules = append(list.rules, rule)
	}
	return list
}

// ignoreRule reads a pattern of a .gitignore in dir. A backslash that escapes nothing is taken for
// Windows' separator.
func ignoreRule(dir, pattern string) listRule {
	pattern = strings.NewReplacer(`\#`, "#", `\!`, "!", `\ `, " ", `\[`, `\[`, `\]`, `\]`, `\{`, `\{`, `\}`, `\}`, `\\`, "/", `\`, "/").Replace(pattern)
	pattern, dirOnly := strings.CutSuffix(pattern, "/")
	if !strings.Contains(pattern, "/") && pattern != "." && pattern != "" {
		pattern = "**/" + pattern
	}
	return listRule{pattern: path.Join(dir, pattern), effect: guard.Guard, dirOnly: dirOnly}
}

// sandboxSettings are those of sandbox-runtime and fence, and the "sandbox" key of Claude Code's.
type sandboxSettings struct {
	Extends    string
	Filesystem struct{ DenyRead, AllowRead, DenyWrite, AllowWrite []string }
	Network    struct{ AllowedDomains, DeniedDomains []string }
}

type settingsFile struct {
	sandboxSettings
	Permissions struct{ Deny []string }
	Sandbox     sandboxSettings
}

func (ls *Lists) readSettings(environ []string) {
	variable := func(name, fallback string) string {
		for _, entry := range slices.Backward(environ) {
			if value, found := strings.CutPrefix(entry, name+"="); found && filepath.IsAbs(value) {
				return value
			}
		}
		return fallback
	}
	fence := variable("XDG_CONFIG_HOME", "~/.config") + "/fence/fence"
	files := []string{
		".claude/settings.json", ".claude/settings.local.json", ".srt-settings.json", "fence.jsonc", "fence.json",
		variable("CLAUDE_CONFIG_DIR", "~/.claude") + "/settings.json", "~/.srt-settings.json", fence + ".jsonc", fence + ".json", "~/.fence.jsonc", "~/.fence.json",
	}
	const maxFiles = 32 // fence's files extend one another
	for i := 0; i < min(len(files), maxFiles); i++ {
		name := files[i]
		if !fsutil.Exists(ls.absolute(name)) || ls.home == "" && strings.HasPrefix(name, "~/") {
			continue
		}
		list, extends := ls.readSettingsFile(name)
		if len(list.rules)+len(list.Left)+len(list.allowedHosts)+len(list.deniedHosts) > 0 || list.fault != nil {
			ls.All = append(ls.All, list)
		}
		if !path.IsAbs(extends) && !strings.HasPrefix(extends, "~/") {
			extends = path.Join(path.Dir(name), extends)
		}
		if extends != path.Dir(name) && !slices.Contains(files, extends) {
			files = append(files, extends)
		}
	}
}

// readSettingsFile also returns the file that this one extends, if any.
func (ls *Lists) readSettingsFile(name string) (list *List, extends string) {
	list = &List{File: name}
	var settings settingsFile
	content, err := fsutil.ReadFile(ls.absolute(name), maxListBytes)
	if err == nil {
		content, err = jsonc.Standardize(content)
	}
	if err == nil {
		err = json.Unmarshal(content, &settings)
	}
	if err != nil {
		list.fault = err
		return list, ""
	}
	isProjects := guard.Within(ls.absolute(name), ls.workspace)
	for _, entry := range settings.Permissions.Deny {
		root := "."
		if !isProjects {
			root = path.Dir(name)
		}
		if rule, ok := permissionRule(entry, root); ok {
			list.rules = append(list.rules, rule)
		}
	}
	list.addSandbox(settings.sandboxSettings, isProjects)
	list.addSandbox(settings.Sandbox, isProjects)
	if template := settings.Extends; template != "" && template != "@base" && !strings.ContainsAny(template, "/.") {
		list.Left = append(list.Left, fmt.Sprintf("its template %q, which is fence's own; ackit's built-in rules guard logins", template))
		return list, ""
	}
	return list, strings.TrimPrefix(settings.Extends, "@base")
}

// permissionRule reads an entry of Claude Code's "permissions.deny". It fails for one that is not
// about paths. There, "//" starts an absolute path, and "/" one from root.
func permissionRule(entry, root string) (rule listRule, ok bool) {
	tool, pattern, _ := strings.Cut(strings.TrimSpace(entry), "(")
	pattern, closed := strings.CutSuffix(pattern, ")")
	effect := map[string]guard.Effect{"Read": guard.Guard, "Edit": guard.ReadOnly, "Write": guard.ReadOnly, "MultiEdit": guard.ReadOnly}[tool]
	if !closed || effect == "" || pattern == "" {
		return rule, false
	}
	switch {
	case strings.HasPrefix(pattern, "//"):
		rule.pattern = path.Clean(pattern)
	case strings.HasPrefix(pattern, "~/"):
		rule.pattern = path.Clean(pattern)
	case strings.HasPrefix(pattern, "/"):
		rule.pattern = path.Join(root, pattern)
	default:
		// As a denial, "secrets/**" means a directory of that name at any depth.
		rule = ignoreRule(".", strings.TrimSuffix(pattern, "/**"))
	}
	rule.written, rule.effect = entry, effect
	// A rule on Claude's edit tool keeps it from editing a lock file or a build's output by hand.
	// Enforced by the kernel, it would stop the package manager and the build too.
	rule.noise = rule.isRelative() && isNoise(rule.pattern)
	return rule, true
}

func (l *List) addSandbox(settings sandboxSettings, isProjects bool) {
	add := func(effect guard.Effect, entries []string) {
		for _, entry := range entries {
			rule := listRule{written: entry, pattern: cmp.Or(path.Clean(entry), "."), effect: effect}
			if entry == "~" {
				rule.pattern = "~/"
			}
			l.rules = append(l.rules, rule)
		}
	}
	add(guard.Guard, settings.Filesystem.DenyRead)
	add(guard.ReadOnly, settings.Filesystem.DenyWrite)
	if isProjects {
		add(guard.WriteRoot, settings.Filesystem.AllowWrite)
	}
	if len(settings.Filesystem.AllowRead) > 0 && len(settings.Filesystem.DenyRead) > 0 {
		l.Left = append(l.Left, `its "allowRead"; name what should be readable again under "readGuard.except"`)
	}
	l.allowedHosts = append(l.allowedHosts, settings.Network.AllowedDomains...)
	l.deniedHosts = append(l.deniedHosts, settings.Network.DeniedDomains...)
}
