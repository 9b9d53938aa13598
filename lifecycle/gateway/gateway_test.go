package gateway

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"ackit/integrations/hosts"
	"ackit/lifecycle"
)

const apiKey = "sk-SECRET"

// A rig is a gateway in front of a provider that records what reaches it.
type rig struct {
	t        testing.TB
	gateway  *Gateway
	provider *httptest.Server
	base     string
	trace    bytes.Buffer

	mutex    sync.Mutex
	received []received
	notices  []string
}

type received struct {
	*http.Request
	body string
}

func newRig(t testing.TB, view Viewer, answer func(http.ResponseWriter, received)) *rig {
	r := &rig{t: t}
	r.provider = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mutex.Lock()
		r.received = append(r.received, received{request, string(body)})
		r.mutex.Unlock()
		if answer != nil {
			answer(w, received{request, string(body)})
		}
	}))
	t.Cleanup(r.provider.Close)
	var err error
	if r.gateway, err = Start(Options{Trace: &r.trace, InstructionsOpenings: hosts.InstructionsOpenings(), Notify: func(message string) {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.notices = append(r.notices, message)
	}}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { r.gateway.Close() })
	if r.base, err = r.gateway.Route(r.provider.URL+"/base", view); err != nil {
		t.Fatal(err)
	}
	return r
}

var client = &http.Client{Transport: NewTransport(), CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

func (r *rig) request(path, body string, headers ...string) *http.Request {
	request, err := http.NewRequest(http.MethodPost, r.base+path, strings.NewReader(body))
	if err != nil {
		r.t.Fatal(err)
	}
	request.Header.Set("X-Api-Key", apiKey)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return request
}

func (r *rig) send(request *http.Request) (*http.Response, string) {
	r.t.Helper()
	response, err := client.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response, string(body)
}

func (r *rig) expect(requests, notices int) {
	r.t.Helper()
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.received) != requests || len(r.notices) != notices || strings.Contains(fmt.Sprint(r.notices, &r.trace), apiKey) {
		r.t.Fatalf("want %d requests and %d notices, with no key; got %d and %q", requests, notices, len(r.received), r.notices)
	}
}

func TestForwardsTheViewAndPassesTheAnswerBack(t *testing.T) {
	r := newRig(t, withBlocks, func(w http.ResponseWriter, _ received) {
		w.Header().Set("Retry-After", "7")
		w.Header().Set("Anthropic-Ratelimit-Requests-Remaining", "0")
		http.Error(w, "slow down", http.StatusTooManyRequests)
	})
	before, after := sides(cases[0].marked)
	response, answer := r.send(r.request("/v1/messages?key="+apiKey+";b=%zz", before, "User-Agent", "agent/1"))
	if response.StatusCode != http.StatusTooManyRequests || answer != "slow down\n" || response.Header.Get("Retry-After") != "7" || response.Header.Get("Anthropic-Ratelimit-Requests-Remaining") != "0" {
		t.Errorf("got %+v, %q", response, answer)
	}
	r.expect(1, 0)
	got := r.received[0]
	headers := fmt.Sprintf("map[Content-Length:[%d] User-Agent:[agent/1] X-Api-Key:[%s]]", len(after), apiKey)
	if got.body != after || got.RequestURI != "/base/v1/messages?key="+apiKey+";b=%zz" || fmt.Sprint(got.Header) != headers || "http://"+got.Host != r.provider.URL {
		t.Errorf("the provider got %s %s %v\n%s", got.Host, got.RequestURI, got.Header, got.body)
	}
	if stats := r.gateway.Close(); stats.Requests != 1 || stats.Added-stats.Saved != int64(len(after)-len(before)) {
		t.Errorf("got %+v", stats)
	}
	var line traceLine
	var compact bytes.Buffer
	if err := errors.Join(json.Unmarshal(r.trace.Bytes(), &line), json.Compact(&compact, []byte(after))); err != nil ||
		!bytes.Equal(line.Body, compact.Bytes()) || strings.Count(r.trace.String(), "\n") != 1 {
		t.Errorf("the trace is %s (%v)", &r.trace, err)
	}
}

func TestStreamsAndPassesCancellationOn(t *testing.T) {
	cancelled := make(chan struct{})
	r := newRig(t, withoutBlocks, func(w http.ResponseWriter, request received) {
		fmt.Fprintln(w, "first")
		_ = http.NewResponseController(w).Flush()
		<-request.Context().Done()
		close(cancelled)
	})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	response, err := client.Do(r.request("/chat/completions", `{"messages":[]}`).WithContext(ctx))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	// The provider has not finished, so a gateway that buffered would hang here.
	if line, err := bufio.NewReader(response.Body).ReadString('\n'); line != "first\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	cancel()
	<-cancelled
	r.expect(1, 0)
}

func TestWhatItCannotParseGoesUnchangedAndIsLoggedOnce(t *testing.T) {
	r := newRig(t, withBlocks, nil)
	bodies := []string{`{"messages":[` + apiKey, `{"prompt":"x"}`, "", `{"messages":[]}`, `{"messages":[]}`}
	for i, body := range bodies {
		request := r.request("/v1/messages", body)
		switch i {
		case 3:
			request.Header.Set("Content-Encoding", "zstd")
		case 4:
			request = r.request("/v1/files", body)
		}
		if r.send(request); r.received[i].body != body {
			t.Errorf("%q became %q", body, r.received[i].body)
		}
	}
	r.expect(len(bodies), 1)
}

func TestServesOnlyItsOwnRoutes(t *testing.T) {
	r := newRig(t, withoutBlocks, func(w http.ResponseWriter, request received) {
		http.Redirect(w, request.Request, "/elsewhere", http.StatusTemporaryRedirect)
	})
	base := r.base
	for _, r.base = range []string{r.gateway.origin, r.gateway.origin + "/guess", base + "x", base + "/..", base + "/%2e%2e"} {
		if response, _ := r.send(r.request("/v1/models", "")); response.StatusCode != http.StatusNotFound {
			t.Errorf("%s: got %s", r.base, response.Status)
		}
	}
	r.expect(0, 0)
	r.base = base
	if response, _ := r.send(r.request("/v1/models", "")); response.StatusCode != http.StatusTemporaryRedirect {
		t.Errorf("got %s", response.Status)
	}
	r.expect(1, 0)
	for _, upstream := range []string{"", "localhost:1/" + apiKey, "file:///x"} {
		if _, err := r.gateway.Route(upstream, withoutBlocks); err == nil || strings.Contains(err.Error(), apiKey) {
			t.Errorf("%q: got %v", upstream, err)
		}
	}
}

func TestErrorsHaveTheProvidersShape(t *testing.T) {
	const message = `"message":"ackit's gateway: the request is larger than 128 MiB; compact the conversation"`
	r := newRig(t, withoutBlocks, nil)
	for path, want := range map[string]string{
		"/v1/messages":                           `{"type":"error","error":{"type":"request_too_large",` + message + `}}`,
		"/v1/chat/completions":                   `{"error":{` + message + `,"type":"invalid_request_error","param":null,"code":null}}`,
		"/v1/responses":                          `{"error":{` + message + `,"type":"invalid_request_error","param":null,"code":null}}`,
		"/v1beta/models/m:streamGenerateContent": `{"error":{"code":413,` + message + `,"status":"INVALID_ARGUMENT"}}`,
	} {
		request := r.request(path, "never sent", "Expect", "100-continue")
		request.ContentLength = MaxRequestBytes + 1
		recorder := httptest.NewRecorder()
		request.URL.Scheme, request.URL.Host = "", ""
		if r.gateway.serve(recorder, request); recorder.Code != http.StatusRequestEntityTooLarge || recorder.Body.String() != want {
			t.Errorf("%s: got %d %s", path, recorder.Code, recorder.Body)
		}
	}
	if response, _ := r.send(r.request("/v1/responses", "", "Connection", "Upgrade", "Upgrade", "websocket")); response.StatusCode != http.StatusUpgradeRequired {
		t.Errorf("a WebSocket got %s", response.Status)
	}
	r.expect(0, 1)
}

func TestFailuresReachTheHost(t *testing.T) {
	r := newRig(t, func(lifecycle.Request) (lifecycle.View, error) { return lifecycle.View{}, errors.New("disk full") }, nil)
	if response, answer := r.send(r.request("/messages", `{"messages":[]}`)); response.StatusCode != http.StatusInternalServerError || !strings.Contains(answer, "disk full") {
		t.Errorf("got %s %s", response.Status, answer)
	}
	r.expect(0, 1)

	r = newRig(t, withoutBlocks, func(http.ResponseWriter, received) { panic(http.ErrAbortHandler) })
	if response, answer := r.send(r.request("/messages?key="+apiKey, `{"messages":[]}`)); response.StatusCode != http.StatusBadGateway || !strings.Contains(answer, `"api_error"`) {
		t.Errorf("got %s %s", response.Status, answer)
	}
	r.expect(1, 1)
}

func TestBoundThinkingIsDroppedOnlyWhenTheProviderAsks(t *testing.T) {
	r := newRig(t, withoutBlocks, func(w http.ResponseWriter, request received) {
		if strings.Contains(request.body, "invalid") {
			http.Error(w, "another cause", http.StatusBadRequest)
		} else if strings.Contains(request.body, "bound") && !strings.Contains(request.body, "drop_block") {
			w.Header().Set("Content-Encoding", "gzip")
			w.WriteHeader(http.StatusBadRequest)
			zipped := gzip.NewWriter(w)
			fmt.Fprint(zipped, "Remove the block, or set `thinking.block_binding.prefix_mismatch_behavior` to \"drop_block\".")
			zipped.Close()
		}
	})
	bound, lenient := sides(`{"model":"bound","thinking":{"type":"adaptive"«¦,"block_binding":{"prefix_mismatch_behavior":"drop_block"}»},"messages":[]}`)
	const other, invalid = `{"model":"older","messages":[]}`, `{"model":"invalid","messages":[]}`
	for _, body := range []string{bound, bound, other} {
		if response, _ := r.send(r.request("/messages", body, "Anthropic-Beta", "b1")); response.StatusCode != http.StatusOK {
			t.Errorf("%s: got %s", body, response.Status)
		}
	}
	if _, answer := r.send(r.request("/messages", invalid, "Anthropic-Beta", "b1")); answer != "another cause\n" {
		t.Errorf("got %q", answer)
	}
	r.expect(5, 1)
	for i, want := range []string{"b1 " + bound, "b1," + bindingBeta + " " + lenient, "b1," + bindingBeta + " " + lenient, "b1 " + other, "b1 " + invalid} {
		if got := r.received[i].Header.Get("Anthropic-Beta") + " " + r.received[i].body; got != want {
			t.Errorf("request %d is %s, want %s", i+1, got, want)
		}
	}
}

// megabyteRequest is 250 tool calls that each returned 4 KB of source code, every tenth ephemeral.
func megabyteRequest() []byte {
	code := strings.Repeat("\tif err := store.Update(ctx, key, value); err != nil {\n\t\treturn fmt.Errorf(\"update: %w\", err)\n\t}\n", 36)
	messages := []string{`{"role":"user","content":"go"}`}
	for i := range 250 {
		output := code
		if i%10 == 0 {
			output = lifecycle.EphemeralTag + "\n" + code
		}
		quoted, _ := json.Marshal(output)
		messages = append(messages,
			fmt.Sprintf(`{"role":"assistant","content":[{"type":"tool_use","id":"t%d","name":"Read","input":{"file_path":"a.go"}}]}`, i),
			fmt.Sprintf(`{"role":"user","content":[{"type":"tool_result","tool_use_id":"t%d","content":%s}]}`, i, quoted))
	}
	return []byte(`{"model":"m","system":"Be brief","messages":[` + strings.Join(messages, ",") + `]}`)
}

// BenchmarkGateway times a round trip through a plain reverse proxy, and through the
// gateway with its state on disk.
func BenchmarkGateway(b *testing.B) {
	provider := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	defer provider.Close()
	upstream, _ := url.Parse(provider.URL)
	plain := httptest.NewServer(httputil.NewSingleHostReverseProxy(upstream))
	defer plain.Close()

	g, err := Start(Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer g.Close()
	store := lifecycle.Store{Dir: b.TempDir()}
	viewed, _ := g.Route(provider.URL, func(request lifecycle.Request) (view lifecycle.View, err error) {
		_, err = store.Update(lifecycle.Key{}, func(state *lifecycle.State) {
			loadBlocks(state)
			view = state.View(request)
		})
		return view, err
	})

	body := megabyteRequest()
	for _, proxy := range []struct{ name, url string }{{"plain", plain.URL}, {"ackit", viewed}} {
		b.Run(proxy.name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				response, err := client.Post(proxy.url+"/v1/messages", "application/json", bytes.NewReader(body))
				if err != nil || response.StatusCode != http.StatusOK {
					b.Fatal(response, err)
				}
				response.Body.Close()
			}
		})
	}
}

// Many clients send their whole request before they read any reply.
func TestOversizedRequestIsAnsweredOnceItIsSent(t *testing.T) {
	r := newRig(t, withoutBlocks, nil)
	request := r.request("/v1/messages", strings.Repeat(" ", MaxRequestBytes+1<<20))
	conn, err := net.Dial("tcp", request.URL.Host)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := request.Write(conn); err != nil {
		t.Fatal(err)
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		t.Fatal(err)
	}
	if body, _ := io.ReadAll(response.Body); !strings.Contains(string(body), "request_too_large") {
		t.Errorf("got %s: %s", response.Status, body)
	}
}
