package mask

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
)

func rewriteProperties(text []byte, visit visitor) ([]byte, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	if !utf8.Valid(text) {
		loader.Encoding = properties.ISO_8859_1 // the format's older encoding
	}
	// The library would go on with a continued value after the "\r" of "\r\n".
	parsed, err := loader.LoadBytes([]byte(newlines.Replace(string(text)) + "\n"))
	if err != nil {
		return nil, invalid("in a properties file", err)
	}
	var out bytes.Buffer
	for _, name := range parsed.Keys() {
		value, _ := parsed.Get(name)
		masked := visit(field{key: new(key).child(name), value: value})
		out.WriteString(escapeProperty(name, " :=#!") + "=")
		if strings.HasPrefix(masked, " ") {
			out.WriteByte('\\')
		}
		out.WriteString(escapeProperty(masked, "") + "\n")
	}
	return out.Bytes(), nil
}

// escapeProperty writes ASCII, which reads the same in either encoding. The library's writer does not.
func escapeProperty(text, special string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch r := rune(unit); {
		case r < ' ' || r > '~':
			fmt.Fprintf(&out, `\u%04x`, unit)
		case r == '\\' || strings.ContainsRune(special, r):
			out.WriteString(`\` + string(r))
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
