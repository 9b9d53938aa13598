package gateway

import (
	"bytes"
	"encoding/json"
	"time"

	"ackit/guard/fsutil"
)

// traceLine has no header or URL: either can hold a key.
type traceLine struct {
	Version    int             `json:"version"`
	Time       time.Time       `json:"time"`
	Request    int             `json:"request"`
	Format     string          `json:"format"`
	SavedBytes int             `json:"savedBytes"`
	AddedBytes int             `json:"addedBytes"`
	Body       json.RawMessage `json:"body"`
}

func (g *Gateway) trace(number int, format *format, request rewritten) {
	if g.options.Trace == nil {
		return
	}
	line, err := fsutil.EncodeJSON(traceLine{1, time.Now().UTC(), number, format.name, request.saved, request.added, bytes.Join(request.pieces, nil)}, "")
	if err == nil {
		g.mutex.Lock()
		_, err = g.options.Trace.Write(line)
		g.mutex.Unlock()
	}
	if err != nil {
		g.notify("trace", "the trace is incomplete: %v", err)
	}
}
