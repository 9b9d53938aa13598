package hosts

import (
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"ackit/guard/fsutil"
)

// ControlFileChange is ProgramChange that also knows the prose of skills, commands, agents and rules.
func ControlFileChange(path string, before, after []byte) (setting string) {
	if slices.Contains([]string{".md", ".mdc", ".markdown", ".txt"}, strings.ToLower(filepath.Ext(path))) {
		return proseChange(before, after)
	}
	return ProgramChange(path, before, after)
}

// describing are the keys of front matter that only say what a file is for.
var describing = []string{"name", "description", "title", "argument-hint", "when_to_use", "license", "version", "color", "model", "globs", "paths", "applyTo", "alwaysApply"}

// inlineCommands finds what a host runs as it loads the text: !`command`, a fence marked "!", and !{command}.
var inlineCommands = fsutil.LazyRegexp("(?s)```!.*?(```|$)|!`[^`]*|!\\{.*")

// proseChange looks at the front matter too, which can define hooks and allow tools.
func proseChange(before, after []byte) (setting string) {
	old, oldBody, _ := splitFrontMatter(before)
	now, body, isValid := splitFrontMatter(after)
	if !isValid {
		return "its front matter"
	}
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(now)), slices.Sorted(maps.Keys(old))) {
		if !slices.Contains(describing, key) && !reflect.DeepEqual(old[key], now[key]) {
			return fsutil.Printable(key)
		}
	}
	known := inlineCommands().FindAllString(oldBody, -1)
	for _, command := range inlineCommands().FindAllString(body, -1) {
		if !slices.Contains(known, command) {
			return "a command in its text"
		}
	}
	return ""
}

// splitFrontMatter returns keys whose values have each host's own shape. Hosts differ in where they
// take front matter to end, so the body is the whole text, and a doubtful end is not valid.
func splitFrontMatter(content []byte) (keys map[string]any, body string, isValid bool) {
	body = strings.ReplaceAll(string(fsutil.Decode(content)), "\r\n", "\n")
	rest, found := strings.CutPrefix(strings.TrimLeft(body, " \t\n"), "---")
	if !found {
		return nil, body, true
	}
	front, _, found := strings.Cut(rest, "\n---\n")
	if !found {
		front, found = strings.CutSuffix(rest, "\n---")
	}
	isPlain := found && (front == "" || front[0] == '\n') && !strings.Contains(front, "\n---") && !strings.Contains(front, "\n...")
	err := yaml.Unmarshal([]byte(front), &keys)
	return keys, body, err == nil && isPlain
}
