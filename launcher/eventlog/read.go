package eventlog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

// A Reader reads a log from its oldest entry, and keeps its place.
type Reader struct {
	// Damaged counts the lines that were passed over.
	Damaged int

	log     Log
	started bool
	file    *os.File
	partial []byte // a line that is still being written
}

// NewReader returns a reader of l, which need not exist yet.
func NewReader(l Log) *Reader { return &Reader{log: l} }

// Close releases the reader.
func (r *Reader) Close() {
	if r.file != nil {
		r.file.Close()
	}
}

// Read returns the entries that were added since the last call.
func (r *Reader) Read() (entries []Entry, err error) {
	if !r.started {
		r.started = true
		r.file, _ = os.Open(r.log.previous())
	}
	for {
		if r.file == nil {
			if r.file, err = os.Open(string(r.log)); errors.Is(err, fs.ErrNotExist) {
				return entries, nil
			} else if err != nil {
				return nil, err
			}
		}
		info, err := r.file.Stat()
		if err != nil {
			return nil, err
		}
		// Asked first: a file that was set aside before we read it gets no more entries.
		isCurrent := r.log.is(info)
		if entries, err = r.readOn(entries); err != nil || isCurrent {
			return entries, err
		}
		r.file.Close()
		r.file, r.partial = nil, nil
	}
}

func (r *Reader) readOn(entries []Entry) ([]Entry, error) {
	text, err := io.ReadAll(io.LimitReader(r.file, 2*maxFileBytes))
	if err != nil {
		return nil, err
	}
	text = append(r.partial, text...)
	end := bytes.LastIndexByte(text, '\n') + 1
	r.partial = bytes.Clone(text[end:])
	for line := range bytes.Lines(text[:end]) {
		var entry Entry
		switch err := json.Unmarshal(line, &entry); {
		case entry.Version > version:
			return nil, fmt.Errorf("%s was written by a newer ackit (log version %d); upgrade ackit, or delete the file", r.file.Name(), entry.Version)
		case err != nil || entry.Version != version:
			r.Damaged++
		default:
			entries = append(entries, entry)
		}
	}
	return entries, nil
}
