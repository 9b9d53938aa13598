package hosts

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ackit/guard/fsutil"
	"ackit/guard/jsonc"
	"ackit/integrations"
)

// mergeJSON merges objects and joins lists. Otherwise the later value wins.
func mergeJSON(earlier, later json.RawMessage) json.RawMessage {
	var object, moreKeys map[string]json.RawMessage
	if json.Unmarshal(earlier, &object) == nil && object != nil && json.Unmarshal(later, &moreKeys) == nil {
		for key, value := range moreKeys {
			object[key] = mergeJSON(object[key], value)
		}
		return encodeJSON(object, "")
	}
	var list, moreItems []json.RawMessage
	if json.Unmarshal(earlier, &list) == nil && list != nil && json.Unmarshal(later, &moreItems) == nil {
		return encodeJSON(append(list, moreItems...), "")
	}
	return later
}

// jsonFile returns a value as a file for people to read.
func jsonFile(value any) []byte { return encodeJSON(value, "  ") }

func encodeJSON(value any, indent string) []byte {
	encoded, err := fsutil.EncodeJSON(value, indent)
	if err != nil {
		panic(err) // only this package's own types get here
	}
	return encoded
}

// quoted returns text as a string of JSON, which is one of TOML, YAML and JavaScript too.
func quoted(text string) string { return strings.TrimSuffix(string(encodeJSON(text, "")), "\n") }

// mergeFile is WriteFile for a file that several steps add to. Objects merge, lists are
// joined, and otherwise the later value wins.
func mergeFile(l *integrations.Launch, name string, value any) (string, error) {
	before, err := os.ReadFile(filepath.Join(l.Dir, name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return l.WriteFile(name, jsonFile(mergeJSON(before, jsonFile(value))))
}

// readSettings decodes one of the host's files. One that the host will not find, or may not read, is empty.
func readSettings(l *integrations.Launch, path string, decode func(content []byte) error) error {
	content, err := l.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || err == nil && len(content) == 0 {
		return nil
	}
	if err == nil {
		err = decode(content)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", l.Policy.Display(l.Host.Locate(path, l.Env)), err)
	}
	return nil
}

// readJSONSettings is readSettings for JSON. Members that the file lacks keep their values.
func readJSONSettings(l *integrations.Launch, path string, into any) error {
	return readSettings(l, path, func(content []byte) error {
		content, err := jsonc.Standardize(content)
		if err != nil {
			return err
		}
		return json.Unmarshal(content, into)
	})
}

// discardSkill only makes the host know the command. The launcher has seen it typed, and acts on it.
const discardSkill = `---
name: context-discard
description: End one of ackit's context blocks
argument-hint: ID
disable-model-invocation: true
---
The user has asked ackit to discard a context block, which ackit does by itself. Say so in a few words, and do nothing else.
`

// writeDiscardSkill returns the directory of skills.
func writeDiscardSkill(l *integrations.Launch, dir string) (string, error) {
	path, err := l.WriteFile(filepath.Join(dir, "skills/context-discard/SKILL.md"), []byte(discardSkill))
	return filepath.Dir(filepath.Dir(path)), err
}
