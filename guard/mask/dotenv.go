package mask

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"ackit/guard/fsutil"
)

// Every dotenv library has its own dialect, expands variables, and forgets order and quoting. So
// this scanner only finds where each value starts and ends, and copies the values that stay.

var (
	dotenvKey  = fsutil.LazyRegexp(`^(export[ \t]+)?([A-Za-z_][\w.-]*)[ \t]*(=|:[ \t])[ \t]*`)
	base64Tail = fsutil.LazyRegexp(`^[A-Za-z0-9+/]+==$|^[A-Za-z0-9+/]{15,}=$`)
	newlines   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

func rewriteDotenv(text []byte, visit visitor) ([]byte, error) {
	var out bytes.Buffer
	whole := newlines.Replace(string(text))
	for rest := skipSpace(whole); rest != ""; rest = skipSpace(rest) {
		line, _, _ := strings.Cut(rest, "\n")
		if line[0] == '#' {
			rest = rest[len(line):]
			continue
		}
		match := dotenvKey().FindStringSubmatch(line)
		var quote, value, after string
		valid := match != nil && !isBase64Tail(line)
		if valid {
			quote, value, after, valid = cutDotenvValue(rest[len(match[0]):])
		}
		if !valid {
			number := strings.Count(whole[:len(whole)-len(rest)], "\n") + 1
			return nil, fmt.Errorf(`line %d is not KEY=value; close its quotes, or put "#" before it`, number)
		}
		masked := visit(field{key: new(key).child(match[2]), value: value})
		if masked != value && strings.Contains(masked, `"`) {
			quote = "'"
		}
		out.WriteString(match[0] + quote + masked + quote + "\n")
		rest = after
	}
	return out.Bytes(), nil
}

func skipSpace(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }

// isBase64Tail tells the end of a bare secret, which would pass for a key with no value.
func isBase64Tail(line string) bool {
	line = strings.TrimSpace(line)
	return base64Tail().MatchString(line) && (strings.HasSuffix(line, "==") || line != strings.ToUpper(line) && line != strings.ToLower(line))
}

// cutDotenvValue splits off the value that text starts with, and any comment after it.
func cutDotenvValue(text string) (quote, value, rest string, valid bool) {
	if text == "" || !strings.ContainsAny(text[:1], "\"'`") {
		line, rest, _ := strings.Cut(text, "\n")
		return "", withoutComment(line, "#"), rest, true
	}
	quote = text[:1]
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && (quote == `"` || !endsLine(text[min(i+2, len(text)):])):
			i++
		case text[i] == quote[0]:
			_, rest, _ = strings.Cut(text[i:], "\n")
			return quote, text[1:i], rest, endsLine(text[i+1:])
		}
	}
	return "", "", "", false
}

// endsLine reports whether text holds at most a comment before its first line ends.
func endsLine(text string) bool {
	text = strings.TrimLeft(text, " \t")
	return text == "" || text[0] == '\n' || text[0] == '#'
}

// withoutComment cuts an unquoted value at the first of the marks that starts a word.
func withoutComment(value, marks string) string {
	for i := range len(value) {
		if strings.IndexByte(marks, value[i]) >= 0 && (i == 0 || value[i-1] == ' ' || value[i-1] == '\t') {
			value = value[:i]
			break
		}
	}
	return strings.TrimSpace(value)
}
