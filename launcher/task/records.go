package task

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	recordVersion  = 1
	maxRecordBytes = 64 << 10
	maxDiagnostics = 64
)

// A record is a line of a task's standard output. Other fields, such as a message, are ignored.
type record struct {
	Version int    `json:"version"`
	Type    string `json:"type"`
	diagnostic
	testCounts
}

type diagnostic struct {
	Path     string `json:"path"`
	Line     uint32 `json:"line"`
	Column   uint32 `json:"column"`
	Severity string `json:"severity"`
	Code     string `json:"code"`
}

type testCounts struct {
	Passed  uint32 `json:"passed"`
	Failed  uint32 `json:"failed"`
	Skipped uint32 `json:"skipped"`
}

// records is what a run's records add up to.
type records struct {
	lines int // of standard output, so far
	// The first maxDiagnostics of each are kept.
	errors, others          []diagnostic
	errorCount, total       int
	hasTests                bool
	passed, failed, skipped uint64
	// malformed is about the first bad record, and holds nothing of its text.
	malformed error
}

// take is given each line of standard output, and reports whether it was meant as a record.
func (found *records) take(line []byte) bool {
	found.lines++
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
	if len(line) == 0 || line[0] != '{' || !meantAsRecord(string(line)) {
		return false
	}
	r, err := parseRecord(line)
	switch {
	case err != nil:
		found.malformed = cmp.Or(found.malformed, fmt.Errorf("the record on line %d of its standard output %w", found.lines, err))
	case r.Type == "testSummary":
		found.hasTests = true
		found.passed += uint64(r.Passed)
		found.failed += uint64(r.Failed)
		found.skipped += uint64(r.Skipped)
	default:
		found.add(r.diagnostic)
	}
	return true
}

func (found *records) add(d diagnostic) {
	list := &found.others
	if d.Severity == "error" {
		list = &found.errors
		found.errorCount++
	}
	found.total++
	if len(*list) < maxDiagnostics {
		*list = append(*list, d)
	}
}

// meantAsRecord lets other JSON, such as a test's log, pass as ordinary output.
func meantAsRecord(text string) bool {
	text = strings.ReplaceAll(text, " ", "")
	return strings.HasPrefix(text, `{"version":1,"type"`) || strings.Contains(text, `"type":"diagnostic"`) || strings.Contains(text, `"type":"testSummary"`)
}

func parseRecord(text []byte) (r record, err error) {
	if len(text) > maxRecordBytes {
		return r, fmt.Errorf("is longer than %d KiB", maxRecordBytes>>10)
	}
	err = json.Unmarshal(text, &r)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return r, fmt.Errorf("has the wrong kind of value for %q", mistyped.Field[strings.LastIndex(mistyped.Field, ".")+1:])
	}
	switch {
	case err != nil:
		return r, errors.New("is not one JSON object")
	case r.Version != recordVersion:
		return r, fmt.Errorf(`needs "version": %d`, recordVersion)
	case r.Type == "testSummary":
		return r, nil
	case r.Type != "diagnostic":
		return r, errors.New(`needs the "type" "diagnostic" or "testSummary"`)
	case !slices.Contains([]string{"error", "warning", "info", "note"}, r.Severity):
		return r, errors.New(`needs the "severity" "error", "warning", "info" or "note"`)
	}
	return r, nil
}
