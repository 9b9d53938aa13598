// Package mask makes the masked copy of a file: the same keys in the same format, with the secret
// values replaced and the comments removed.
//
// Its errors never quote the file, since they are shown to whoever may not read it.
package mask

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// MaxSize is the size of the largest file that is masked.
const MaxSize = 1 << 20

// maxDepth bounds the nesting of a file.
const maxDepth = 200

var errTooDeep = fmt.Errorf("it is nested more than %d levels deep", maxDepth)

// Options say what stays as it is.
type Options struct {
	// Settings is for a tool's configuration, in which only the logins are secret. It is implied
	// by names such as .npmrc. In any other file, a value is secret unless it is known not to be.
	Settings bool
	// Examples are the contents of templates such as .env.example. A value stays if one of them
	// has it under the same key.
	Examples [][]byte
}

// Apply returns the masked copy of the file at path, whose name tells its format.
//
// A shorter copy is padded to the size of the content, for the programs that take a
// file's size from stat(2).
func Apply(path string, content []byte, options Options) ([]byte, error) {
	m := newMasker(path, options.Settings)
	for _, example := range options.Examples {
		// A template that does not parse vouches only for the values before its fault.
		_, _ = rewrite(path, example, func(f field) string {
			m.examples[[2]string{f.name, f.value}] = true
			return f.value
		})
	}
	masked, err := rewrite(path, content, m.mask)
	if err != nil {
		return nil, err
	}
	masked = m.withoutCredentials(masked)
	return append(masked, padding(kindOf(path).format, len(content)-len(masked))...), nil
}

// padding returns a line of that size which means nothing. It is a comment where it can be, since
// some readers add a line of spaces to the value above.
func padding(f *format, size int) string {
	if size <= 0 {
		return ""
	}
	text := f.comment
	if note := text + " Masked by ackit."; text != "" && len(note) < size {
		text = note
	}
	return (text + strings.Repeat(" ", size))[:size-1] + "\n"
}

// Secrets returns the values that Apply would replace, and the passwords and tokens inside them.
// It leaves out those that are short enough to turn up elsewhere by chance.
func Secrets(path string, content []byte) ([]string, error) {
	m := newMasker(path, false)
	if _, err := rewrite(path, content, m.mask); err != nil {
		return nil, err
	}
	secrets := slices.Concat(
		slices.DeleteFunc(m.replaced, func(value string) bool { return len(value) < 8 }),
		slices.DeleteFunc(m.credentials, func(value string) bool { return len(value) < 6 }),
	)
	slices.Sort(secrets)
	return slices.Compact(secrets), nil
}

// Values returns a flat file's values by key. Of a repeated key, the last stands.
func Values(path string, content []byte) (map[string]string, error) {
	values := map[string]string{}
	_, err := rewrite(path, content, func(f field) string {
		values[f.name] = f.value
		return f.value
	})
	return values, err
}

// rewrite parses a file, and writes it again without comments and with the values that visit returns.
func rewrite(path string, content []byte, visit visitor) ([]byte, error) {
	if len(content) > MaxSize {
		return nil, fsutil.TooLargeError(MaxSize)
	}
	text := fsutil.Decode(content)
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not text")
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return text, nil
	}
	return kindOf(path).format.rewrite(text, visit)
}
