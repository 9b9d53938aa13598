package fsutil

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's content as UTF-8 with no byte-order mark. Content without a mark is
// returned as it is, so it may hold invalid bytes.
func Decode(content []byte) []byte {
	text, _, _ := transform.Bytes(encoding.BOMOverride(transform.Nop), content) // these decoders replace what is invalid
	return text
}

// DecodeStream is Decode for content that is too large to hold.
func DecodeStream(r io.Reader) io.Reader {
	return transform.NewReader(r, encoding.BOMOverride(transform.Nop))
}

// ReadText reads and decodes at most limit bytes, and fails unless they are text.
func ReadText(r io.Reader, limit int) (string, error) {
	content, err := ReadAll(r, limit)
	text := Decode(content)
	switch {
	case err != nil:
		return "", err
	case !utf8.Valid(text):
		return "", errors.New("it is not UTF-8 text; save it as UTF-8")
	case bytes.IndexByte(text, 0) >= 0:
		return "", errors.New("it holds a NUL byte; save it as UTF-8 text")
	}
	return string(text), nil
}

// EncodeJSON returns value as JSON with a final newline, on one line if indent is empty. It leaves
// "<", ">" and "&" as they are, for people and for scripts that search the text.
func EncodeJSON[T any](value T, indent string) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Printable returns s with every control character, invisible character and invalid byte escaped,
// so that it stays on one line and can't drive a terminal.
func Printable(s string) string {
	var out strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(s[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(s[:size]), `"`))
		}
		s = s[size:]
	}
	return out.String()
}

// PrintableLine is Printable for a line of source or output, where tabs carry the layout.
func PrintableLine(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && (r < ' ' || r > '~') }) {
		return text
	}
	parts := strings.Split(text, "\t")
	for i, part := range parts {
		parts[i] = Printable(part)
	}
	return strings.Join(parts, "\t")
}

// LazyRegexp compiles a pattern on first use, so that hooks don't pay for it at start-up.
func LazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
