package gateway

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"ackit/lifecycle/internal/rawjson"
)

// Anthropic's newer models bind each thinking block to everything before it, and refuse
// a request in which that has changed, as it does with a tombstone or a discard. The
// documented remedy is to let the API drop the blocks that no longer fit.
const (
	bindingBeta    = "thinking-binding-controls-2026-08-01"
	bindingSetting = "prefix_mismatch_behavior"
	maxErrorBytes  = 16 << 10
)

// thinkingTransport applies that remedy only when the provider asks for it: other
// models and compatible servers would refuse the setting.
type thinkingTransport struct {
	next   http.RoundTripper
	notify func(cause, format string, args ...any)
	asked  sync.Map // the models that did
}

func (t *thinkingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.GetBody == nil || formatOf(request.URL.Path) != &anthropic {
		return t.next.RoundTrip(request)
	}
	if t.anyAsked() {
		if lenient, model := withDroppedThinking(request); lenient != nil {
			if _, asked := t.asked.Load(model); asked {
				return t.next.RoundTrip(lenient)
			}
		}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil || !asksToDropThinking(response) {
		return response, err
	}
	lenient, model := withDroppedThinking(request)
	if lenient == nil {
		return response, nil
	}
	response.Body.Close()
	t.asked.Store(model, true)
	t.notify("thinking", "this model ties its thinking to an unedited history, so the provider dropped the thinking that followed a tombstone or a discard")
	return t.next.RoundTrip(lenient)
}

func (t *thinkingTransport) anyAsked() bool {
	for range t.asked.Range {
		return true
	}
	return false
}

// asksToDropThinking looks at an error's body, and leaves it to be read again.
func asksToDropThinking(response *http.Response) bool {
	if response.StatusCode != http.StatusBadRequest {
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // an error recurs on the next read
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), response.Body), response.Body}
	if response.Header.Get("Content-Encoding") == "gzip" {
		unzipped, err := gzip.NewReader(bytes.NewReader(start))
		if err != nil {
			return false
		}
		start, _ = io.ReadAll(io.LimitReader(unzipped, maxErrorBytes)) // part of it is enough
	}
	return bytes.Contains(start, []byte(bindingSetting))
}

// withDroppedThinking returns nil if the host has made its own choice, or turned thinking off.
func withDroppedThinking(request *http.Request) (lenient *http.Request, model string) {
	reader, _ := request.GetBody()
	body, _ := io.ReadAll(reader) // it is in memory
	root, _ := rawjson.Parse(body)
	thinking := root.Get("thinking")
	if root.Kind() != rawjson.Object || thinking.Get("type").Is("disabled") || thinking.Get("block_binding").Kind() != rawjson.Missing {
		return nil, ""
	}
	const binding = `"block_binding":{"` + bindingSetting + `":"drop_block"}`
	splice := setMember(root, "thinking", []byte(`{"type":"adaptive",`+binding+`}`))
	if thinking.Kind() == rawjson.Object {
		splice = thinking.Append([]byte(binding))
	}
	lenient = request.Clone(request.Context())
	setBody(lenient, rawjson.Pieces(body, []rawjson.Splice{splice}))
	if betas := request.Header.Values("Anthropic-Beta"); !strings.Contains(strings.Join(betas, ","), bindingBeta) {
		lenient.Header.Set("Anthropic-Beta", strings.Join(append(slices.Clip(betas), bindingBeta), ","))
	}
	return lenient, root.Get("model").Text()
}
