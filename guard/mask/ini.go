package mask

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"ackit/guard/fsutil"
)

// npm, Python and MySQL disagree on quotes, colons and indented lines, and a library that reads one
// dialect would change another's settings. So this scanner too only finds the values.

var (
	iniSection = fsutil.LazyRegexp(`^\[([^\]]*)\]\s*([#;].*)?$`)
	// npm's keys hold colons, so a colon ends a key only if that is one plain word.
	iniKey  = fsutil.LazyRegexp(`^([\w.-]+)\s*:\s+|^([^\s=]+(?: [\w.-]+){0,3})\s*=\s*|^([\w.-]+):`)
	iniWord = fsutil.LazyRegexp(`^[a-z]{1,15}$`)
	iniFlag = fsutil.LazyRegexp(`^[a-z]+([-_][a-z]+)+$`)
)

func rewriteINI(text []byte, visit visitor) ([]byte, error) { return scanINI(text, visit, false) }

// rewriteToolINI drops a line that is no setting. npm passes over such a line, and over a whole
// file that it can't read.
func rewriteToolINI(text []byte, visit visitor) ([]byte, error) { return scanINI(text, visit, true) }

func scanINI(text []byte, visit visitor, lenient bool) ([]byte, error) {
	var out bytes.Buffer
	var last *key
	section, lastIndent, number := new(key), 0, 0
	for line := range strings.Lines(newlines.Replace(string(text))) {
		number++
		indent := line[:len(line)-len(skipSpace(line))]
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		header, match := iniSection().FindStringSubmatch(line), iniKey().FindStringSubmatch(line)
		switch {
		case last != nil && len(indent) > lastIndent:
			// To Python it goes on with the value above, and to npm it may be a key of its own.
			out.WriteString(indent + iniValue(continuation(last, match), line, visit) + "\n")
		case header != nil:
			section, last = new(key).child(header[1]), nil
			out.WriteString("[" + header[1] + "]\n")
		case match != nil && !isBase64Tail(line):
			last, lastIndent = section.child(match[1]+match[2]+match[3]), len(indent)
			out.WriteString(indent + match[0] + iniValue(last, line[len(match[0]):], visit) + "\n")
		case iniFlag().MatchString(line) || lenient && iniWord().MatchString(line):
			out.WriteString(indent + line + "\n")
		case !lenient:
			return nil, fmt.Errorf(`line %d is neither [section] nor key=value; put "#" before it`, number)
		}
	}
	return out.Bytes(), nil
}

// continuation returns the key of an indented line, which is a login's if either reading says so.
func continuation(above *key, match []string) *key {
	if match != nil && !above.login && above.child(match[1]+match[2]+match[3]).login {
		return &key{login: true}
	}
	return above
}

func iniValue(k *key, text string, visit visitor) string {
	quote, value := "", withoutComment(text, "#;")
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		if end := strings.LastIndexByte(text, text[0]); end > 0 && withoutComment(text[end+1:], "#;") == "" && !strings.Contains(text[1:end], text[:1]) {
			quote, value = text[:1], text[1:end]
		}
	}
	masked := visit(field{key: k, value: value})
	if masked != value && strings.Contains(masked, `"`) && quote != "" {
		quote = "'"
	}
	return quote + masked + quote
}

// rewriteSections is rewriteINI for a file that must start with a section.
func rewriteSections(text []byte, visit visitor) ([]byte, error) {
	masked, err := rewriteINI(text, visit)
	if err == nil && !bytes.HasPrefix(masked, []byte("[")) {
		return nil, errors.New("it does not start with a section")
	}
	return masked, err
}
