// Package jsonc parses JSON with comments and trailing commas that may be hostile.
package jsonc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tailscale/hujson"
	"github.com/tidwall/jsonc"

	"ackit/guard/fsutil"
)

// maxDepth keeps hujson, which recurses without a limit, from overflowing the stack. Go can't
// recover from that.
const maxDepth = 200

var errTooDeep = fmt.Errorf("it is nested more than %d levels deep", maxDepth)

// A SyntaxError is a fault and its place. Columns count bytes.
type SyntaxError struct {
	Line, Column int
	Err          error
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err)
}

// Parse is [hujson.Parse], and accepts a line comment that ends the text without a newline.
func Parse(content []byte) (hujson.Value, error) {
	if err := validate(jsonc.ToJSON(content)); err != nil {
		return hujson.Value{}, err
	}
	return hujson.Parse(slices.Concat(content, []byte("\n")))
}

// Standardize returns a file's content as plain JSON.
func Standardize(content []byte) ([]byte, error) {
	plain := jsonc.ToJSON(fsutil.Decode(content))
	if err := validate(plain); err != nil {
		return nil, err
	}
	return plain, nil
}

// validate checks a text whose comments and trailing commas have been replaced by spaces.
func validate(plain []byte) error {
	if tooDeep(plain) {
		return errTooDeep
	}
	// Without its trailing space, a text that ends early is blamed where it ends.
	err := json.Unmarshal(bytes.TrimRight(plain, " \t\r\n"), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := plain[:max(syntax.Offset-1, 0)]
		return &SyntaxError{1 + bytes.Count(before, []byte("\n")), len(before) - bytes.LastIndexByte(before, '\n'), err}
	}
	return err
}

func tooDeep(plain []byte) bool {
	depth, inString := 0, false
	for i := 0; i < len(plain) && depth <= maxDepth; i++ {
		switch c := plain[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxDepth
}
