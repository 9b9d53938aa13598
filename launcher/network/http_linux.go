package network

import (
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"
)

// maxHeaderBytes bounds the headers of an HTTP request, and a TLS hello.
const maxHeaderBytes = 256 << 10

// ServeHTTP serves one connection, and returns when it and its requests have ended.
func ServeHTTP(conn net.Conn, handler http.Handler) {
	var requests sync.WaitGroup
	ended := make(chan struct{})
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			requests.Add(1)
			defer requests.Done()
			// The target "x:https://other/" would be sent on as "https://other/", whatever Host says.
			if request.URL.Opaque != "" {
				http.Error(w, "ackit: the request's target is neither a path nor an HTTP URL", http.StatusBadRequest)
				return
			}
			handler.ServeHTTP(w, request)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed || state == http.StateHijacked {
				close(ended)
			}
		},
		MaxHeaderBytes: maxHeaderBytes, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0),
	}
	_ = server.Serve(&onceListener{conn: conn})
	<-ended
	requests.Wait()
}

// A onceListener yields one connection.
type onceListener struct {
	conn     net.Conn
	accepted bool
}

func (l *onceListener) Accept() (net.Conn, error) {
	if l.accepted {
		return nil, net.ErrClosed
	}
	l.accepted = true
	return l.conn, nil
}

func (l *onceListener) Close() error   { return nil }
func (l *onceListener) Addr() net.Addr { return l.conn.LocalAddr() }

// Forward sends a request to its URL and copies the response, both as they are. It follows no
// redirect. After an error, the caller still has to answer.
func Forward(w http.ResponseWriter, request *http.Request, transport http.RoundTripper) (failure error) {
	// Otherwise a response that starts early makes net/http discard the rest of the upload.
	_ = http.NewResponseController(w).EnableFullDuplex()
	w.Header()["Content-Type"] = nil // so that none is guessed
	(&httputil.ReverseProxy{
		Rewrite: func(p *httputil.ProxyRequest) { // puts back what ReverseProxy has removed
			p.Out.URL.RawQuery = p.In.URL.RawQuery
			for _, name := range []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto"} {
				p.Out.Header[name] = p.In.Header[name]
			}
		},
		Transport: transport, FlushInterval: -1, ErrorLog: log.New(io.Discard, "", 0),
		ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) { failure = err },
	}).ServeHTTP(w, request)
	if request.Header.Get("Expect") == "" {
		request.Body.Close() // in full duplex, an unread body would break the connection's next request
	}
	return failure
}
