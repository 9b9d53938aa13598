package mcp

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// The SDK ends the session at the first line that it can't decode. A lineFilter stands between it
// and the client: it answers such a line with an error, and passes on the others.
type lineFilter struct {
	io.Closer
	in      *bufio.Reader
	out     *lockedWriter
	pending []byte
}

// A lockedWriter keeps the filter's messages apart from the SDK's, each of which is one write.
type lockedWriter struct {
	io.WriteCloser
	mutex sync.Mutex
}

func (w *lockedWriter) Write(message []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.WriteCloser.Write(message)
}

func (f *lineFilter) Read(p []byte) (int, error) {
	for len(f.pending) == 0 {
		line, tooLong, err := f.readLine()
		if len(line) == 0 && err != nil {
			return 0, err
		}
		switch line = bytes.TrimSpace(line); {
		case tooLong:
			f.refuse(nil, jsonrpc.CodeInvalidRequest, fmt.Sprintf("the message is larger than %d MiB", maxMessageBytes>>20))
		case len(line) == 0:
		case !json.Valid(line):
			f.refuse(nil, jsonrpc.CodeParseError, "this line is not JSON; send one JSON-RPC message a line")
		default:
			if _, err := jsonrpc.DecodeMessage(line); err != nil {
				f.refuse(line, jsonrpc.CodeInvalidRequest, "this line is not one JSON-RPC 2.0 message")
			} else {
				f.pending = slices.Concat(line, []byte{'\n'})
			}
		}
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

// readLine keeps only the start of a line that is too long.
func (f *lineFilter) readLine() (line []byte, tooLong bool, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var part []byte
		part, err = f.in.ReadSlice('\n')
		tooLong = tooLong || len(line)+len(part) > maxMessageBytes
		if !tooLong {
			line = append(line, part...)
		}
	}
	return line, tooLong, err
}

// refuse answers under the request's id, if it has one that can be read.
func (f *lineFilter) refuse(request []byte, code int64, message string) {
	var reply struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   jsonrpc.Error   `json:"error"`
	}
	var sent struct{ ID json.RawMessage }
	_ = json.Unmarshal(request, &sent)
	reply.Version, reply.ID, reply.Error = "2.0", sent.ID, jsonrpc.Error{Code: code, Message: message}
	_ = json.NewEncoder(f.out).Encode(reply) // the next read finds that the client has gone
}
