package gateway

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// A route forwards to one upstream.
type route struct {
	gateway  *Gateway
	upstream *url.URL
	view     Viewer
	proxy    httputil.ReverseProxy
}

func newRoute(g *Gateway, upstream *url.URL, view Viewer) *route {
	r := &route{gateway: g, upstream: upstream, view: view}
	r.proxy = httputil.ReverseProxy{
		Rewrite:       r.rewriteURL,
		Transport:     &thinkingTransport{next: g.options.Transport, notify: g.notify},
		FlushInterval: -1,
		ErrorLog:      silent,
		ErrorHandler:  r.unreachable,
	}
	return r
}

func (r *route) rewriteURL(p *httputil.ProxyRequest) {
	// ReverseProxy would remove these, but the host's request must pass unchanged.
	p.Out.URL.RawQuery = p.In.URL.RawQuery
	for _, name := range [...]string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
		if values, ok := p.In.Header[name]; ok {
			p.Out.Header[name] = values
		}
	}
	p.SetURL(r.upstream)
	if user := r.upstream.User; user != nil && p.Out.Header.Get("Authorization") == "" {
		password, _ := user.Password()
		p.Out.SetBasicAuth(user.Username(), password)
	}
}

func (r *route) unreachable(w http.ResponseWriter, request *http.Request, err error) {
	if request.Context().Err() != nil {
		return // the host hung up
	}
	r.gateway.notify("upstream "+r.upstream.Host, "the gateway can't reach %s: %v", r.upstream.Host, err)
	refuse(w, request, http.StatusBadGateway, fmt.Sprintf("can't reach %s: %v", r.upstream.Host, err))
}

func (r *route) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	switch format := formatOf(request.URL.Path); {
	case format != nil && strings.EqualFold(request.Header.Get("Upgrade"), "websocket"):
		// Requests in a WebSocket would pass unseen. On this status Codex turns to HTTP at once.
		refuse(w, request, http.StatusUpgradeRequired, "WebSockets are not served; use HTTP")
	case format != nil && request.Method == http.MethodPost:
		r.serveModelRequest(w, request, format)
	default:
		r.proxy.ServeHTTP(w, request)
	}
}

func (r *route) serveModelRequest(w http.ResponseWriter, request *http.Request, format *format) {
	body, err := readBody(request)
	if _, tooLarge := errors.AsType[fsutil.TooLargeError](err); tooLarge {
		r.gateway.notify("size", "the gateway refused a request of more than %d MiB", MaxRequestBytes>>20)
		// A client that is still sending would see a broken pipe in place of the error.
		if request.Header.Get("Expect") == "" || request.ContentLength < 0 {
			_, _ = io.CopyN(io.Discard, request.Body, 8*MaxRequestBytes)
		}
		refuse(w, request, http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is larger than %d MiB; compact the conversation", MaxRequestBytes>>20))
		return
	} else if err != nil {
		refuse(w, request, http.StatusBadRequest, "can't read the request: "+err.Error())
		return
	}

	pieces := [][]byte{body}
	if conversation, err := format.read(body, request.Header.Get("Content-Encoding"), r.gateway.options.InstructionsOpenings); err != nil {
		r.gateway.notify("parse "+format.name, "the gateway forwarded a request unchanged, because it can't read it as %s: %v", format.name, err)
	} else {
		if conversation.remote {
			r.gateway.notify("remote", "the provider keeps this conversation's history, so the gateway can't take anything out of it")
		}
		result, err := conversation.rewrite(r.view)
		if err != nil {
			r.gateway.notify("view", "the gateway refused a request: %v", err)
			refuse(w, request, http.StatusInternalServerError, err.Error())
			return
		}
		pieces = result.pieces
		r.gateway.trace(r.gateway.count(result), format, result)
	}
	setBody(request, pieces)
	r.proxy.ServeHTTP(w, request)
}

func readBody(request *http.Request) ([]byte, error) {
	if request.ContentLength > MaxRequestBytes {
		return nil, fsutil.TooLargeError(MaxRequestBytes)
	}
	if request.ContentLength < 0 {
		return fsutil.ReadAll(request.Body, MaxRequestBytes)
	}
	body := make([]byte, request.ContentLength)
	_, err := io.ReadFull(request.Body, body)
	return body, err
}

func setBody(request *http.Request, pieces [][]byte) {
	request.ContentLength, request.TransferEncoding = 0, nil
	for _, piece := range pieces {
		request.ContentLength += int64(len(piece))
	}
	request.GetBody = func() (io.ReadCloser, error) {
		buffers := net.Buffers(slices.Clone(pieces))
		return io.NopCloser(&buffers), nil
	}
	request.Body, _ = request.GetBody()
}

// refuse answers in the provider's own error shape, which the host knows how to show.
func refuse(w http.ResponseWriter, request *http.Request, status int, message string) {
	format := formatOf(request.URL.Path)
	if format == nil {
		format = &chat
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(format.errorBody(status, "ackit's gateway: "+message)) // the host may be gone
}
