package network

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

// echo is a server that starts its response before it has read the request.
type echo struct{}

func (echo) RoundTrip(request *http.Request) (*http.Response, error) {
	body := io.MultiReader(strings.NewReader(request.Header.Get("X-Forwarded-For")), request.Body)
	return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: io.NopCloser(body)}, nil
}

func TestForward(t *testing.T) {
	client, server := net.Pipe()
	defer client.Close()
	go ServeHTTP(server, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { _ = Forward(w, request, echo{}) }))
	responses := bufio.NewReader(client)
	ask := func(target, body string) (*http.Response, string) {
		go io.WriteString(client, "POST "+target+" HTTP/1.1\r\nHost: a.test\r\nX-Forwarded-For: me\r\nContent-Length: 100000\r\n\r\n"+body) //nolint:errcheck // the response shows it
		response, err := http.ReadResponse(responses, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return response, string(text)
	}
	upload := strings.Repeat("x", 100000)
	if response, got := ask("/", upload); got != "me"+upload || response.Header.Get("Content-Type") != "" {
		t.Errorf("got %d bytes, %.10q, with %v", len(got), got, response.Header)
	}
	if response, _ := ask("x:https://other.test/", upload); response.StatusCode != http.StatusBadRequest {
		t.Errorf("a target that hides another host got %s", response.Status)
	}
}

func TestReadHost(t *testing.T) {
	const rest = " HTTP/1.1\r\nHost: a.test\r\n\r\n"
	for first, want := range map[string]string{
		"GET /" + rest:      "a.test",
		"PROPFIND /" + rest: "a.test",
		"GET /" + strings.Repeat("x", 10000) + rest: "a.test",
		"GET http://b.test/" + rest:                 "b.test",
		"GET /a-key-in-redis\r\n":                   "",
		"SSH-2.0-client\r\n":                        "",
	} {
		if got, err := readHost(strings.NewReader(first)); got != want || err != nil {
			t.Errorf("%.30q: got %q and %v", first, got, err)
		}
	}
}
