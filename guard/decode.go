package guard

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"ackit/guard/fsutil"
	"ackit/guard/jsonc"
)

const maxPolicyBytes = 1 << 20

// A PolicyError is a fault in a policy file or a flag. Line is zero where there is no place in it to name.
type PolicyError struct {
	File         string
	Line, Column int
	Cause        string
}

func (e *PolicyError) Error() string {
	if e.Line == 0 {
		return fsutil.Printable(fmt.Sprintf("%s: %s", e.File, e.Cause))
	}
	return fsutil.Printable(fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Cause))
}

type position struct {
	file         string
	line, column int
}

func (p position) errorf(format string, args ...any) error {
	return &PolicyError{p.file, p.line, p.column, fmt.Sprintf(format, args...)}
}

// A text is a string and the place where it was written.
type text struct {
	value string
	position
}

func readDocument(path string) (document, error) {
	content, err := fsutil.ReadFile(path, maxPolicyBytes)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case errors.Is(err, fsutil.TooLargeError(maxPolicyBytes)):
		return document{}, position{file: path}.errorf("a policy may hold at most 1 MiB; cover many paths with one directory or glob")
	case err != nil:
		return document{}, position{file: path}.errorf("can't read this policy: %v", err)
	}
	return parseDocument(path, fsutil.Decode(content))
}

func parseDocument(path string, content []byte) (document, error) {
	if len(bytes.TrimSpace(content)) == 0 {
		return document{}, position{path, 1, 1}.errorf("this policy is empty; write {} for the defaults, or delete it and run `ackit init`")
	}
	value, err := jsonc.Parse(content)
	if err != nil {
		at := position{file: path}
		if syntax, ok := errors.AsType[*jsonc.SyntaxError](err); ok {
			at.line, at.column, err = syntax.Line, syntax.Column, syntax.Err
		}
		return document{}, at.errorf("this is not valid JSON: %.200v", err)
	}
	d := decoder{file: path}
	for i, c := range content {
		if c == '\n' {
			d.lineEnds = append(d.lineEnds, i)
		}
	}
	doc := d.document(value)
	return doc, d.err
}

// A decoder reads typed values from a syntax tree, and keeps the first fault with its place.
type decoder struct {
	file     string
	lineEnds []int
	err      error
}

type fields map[string]func(hujson.Value)

func into[T any](target *T, decode func(hujson.Value) T) func(hujson.Value) {
	return func(value hujson.Value) { *target = decode(value) }
}

func (d *decoder) fail(at position, format string, args ...any) {
	if d.err == nil {
		d.err = at.errorf(format, args...)
	}
}

// position counts columns in bytes, as compilers do.
func (d *decoder) position(value hujson.Value) position {
	line, _ := slices.BinarySearch(d.lineEnds, value.StartOffset)
	column := value.StartOffset + 1
	if line > 0 {
		column = value.StartOffset - d.lineEnds[line-1]
	}
	return position{d.file, line + 1, column}
}

func (d *decoder) expect(value hujson.Value, want string, kinds ...hujson.Kind) bool {
	kind := value.Value.Kind()
	if !slices.Contains(kinds, kind) {
		got := map[hujson.Kind]string{'{': "an object", '[': "a list", '"': "a string", '0': "a number", 'n': "null", 't': "true", 'f': "false"}
		d.fail(d.position(value), "expected %s here, not %s", want, got[kind])
	}
	return d.err == nil
}

func (d *decoder) members(value hujson.Value) iter.Seq2[text, hujson.Value] {
	return func(yield func(text, hujson.Value) bool) {
		if !d.expect(value, "an object in { }", '{') {
			return
		}
		seen := map[string]int{}
		for _, member := range value.Value.(*hujson.Object).Members {
			key := d.text(member.Name)
			if line, repeated := seen[key.value]; repeated {
				d.fail(key.position, "the key %q is repeated; merge it with the one on line %d", key.value, line)
			}
			seen[key.value] = key.line
			if d.err != nil || !yield(key, member.Value) {
				return
			}
		}
	}
}

func (d *decoder) object(value hujson.Value, known fields) {
	for key, member := range d.members(value) {
		if decode, found := known[key.value]; found {
			decode(member)
		} else {
			d.fail(key.position, "unknown key %.80q; %s", key.value, suggest(key.value, slices.Sorted(maps.Keys(known))))
		}
	}
}

func (d *decoder) list(value hujson.Value) []hujson.Value {
	if !d.expect(value, "a list in [ ]", '[') {
		return nil
	}
	return value.Value.(*hujson.Array).Elements
}

func (d *decoder) text(value hujson.Value) text {
	if !d.expect(value, "a string in quotes", '"') {
		return text{}
	}
	t := text{value.Value.(hujson.Literal).String(), d.position(value)}
	switch {
	case strings.ContainsRune(t.value, utf8.RuneError):
		d.fail(t.position, "this string is not valid UTF-8; save the file as UTF-8")
	case strings.ContainsRune(t.value, 0):
		d.fail(t.position, "this string holds a NUL character; remove it")
	}
	return t
}

func (d *decoder) texts(value hujson.Value) (texts []text) {
	for _, element := range d.list(value) {
		texts = append(texts, d.text(element))
	}
	return texts
}

func (d *decoder) oneOf(choices ...string) func(hujson.Value) text {
	return func(value hujson.Value) text {
		t := d.text(value)
		if !slices.Contains(choices, t.value) {
			d.fail(t.position, "unknown value %.80q; %s", t.value, suggest(t.value, choices))
		}
		return t
	}
}

func (d *decoder) boolean(value hujson.Value) bool {
	return d.expect(value, "true or false", 't', 'f') && value.Value.Kind() == 't'
}

func (d *decoder) integer(value hujson.Value, most int) int {
	if !d.expect(value, "a number", '0') {
		return 0
	}
	n := value.Value.(hujson.Literal).Float()
	if n < 1 || n > float64(most) || n != float64(int(n)) {
		d.fail(d.position(value), "expected a whole number from 1 to %d", most)
	}
	return int(n)
}

// suggest names the choice nearest to a mistyped word, or all of them if none is near.
func suggest(word string, choices []string) string {
	word = strings.ToLower(word[:min(len(word), 80)])
	distance := func(choice string) int { return editDistance(word, strings.ToLower(choice)) }
	nearest := slices.MinFunc(choices, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(nearest)/2) {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	quoted := make([]string, len(choices))
	for i, choice := range choices {
		quoted[i] = strconv.Quote(choice)
	}
	return "use one of " + strings.Join(quoted, ", ")
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
