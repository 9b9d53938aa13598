package filter

import (
	"bytes"
	"path/filepath"
	"strings"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/mask"
)

// minSecretBytes is no more than the shortest that mask.Secrets returns.
const minSecretBytes = 6

// A settingsFile is a lifted file of keys and values. A program prints a value without its line.
type settingsFile struct {
	secrets []string
	// visible is the masked copy, whose lines the agent has anyway.
	visible []byte
}

// readSettings returns nothing for a file that is neither masked nor a .env file.
func (f *Filter) readSettings(path string) (settings settingsFile) {
	decision := f.agent.Decide(guard.Request{Op: guard.Read, Path: path})
	if !decision.Masked() && !strings.HasPrefix(filepath.Base(path), ".env") {
		return settings
	}
	file, err := f.sources.lifted.Open(path)
	if err != nil {
		return settings
	}
	defer file.Close()
	content, err := fsutil.ReadAll(file, mask.MaxSize)
	if err != nil {
		return settings
	}
	settings.secrets, _ = mask.Secrets(path, content) // one that does not parse is known by its lines
	if decision.Masked() {
		visible, _ := f.agent.MaskedCopy(decision, bytes.NewReader(content))
		settings.visible = appendSqueezed(nil, visible)
	}
	return settings
}

// replaceSecrets puts the mark in place of each secret value in a line, the longest first.
func (f *Filter) replaceSecrets(l *Line) {
	for _, secret := range f.sources.index.secrets {
		if !strings.Contains(l.text, secret.value) {
			continue
		}
		if source := f.resolve(secret.path, "/"); source.guarded {
			l.text, l.isShortened = strings.ReplaceAll(l.text, secret.value, Mark), true
			f.noteRule(source.rule)
		}
	}
}
