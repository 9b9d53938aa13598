package login

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"net/textproto"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ackit/guard"
)

// A parrot repeats the Authorization in an interim response, in a header and in a trailer.
type parrot struct{ got string }

func (p *parrot) RoundTrip(request *http.Request) (*http.Response, error) {
	p.got = request.Header.Get(authorization)
	err := httptrace.ContextClientTrace(request.Context()).Got1xxResponse(http.StatusEarlyHints, textproto.MIMEHeader{"Early": {p.got}})
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Final": {p.got}}, Trailer: http.Header{"Late": {p.got}}, Body: http.NoBody}, err
}

func TestEachRequestGetsItsOwnSecretAndShowsNone(t *testing.T) {
	home := t.TempDir()
	npmrc := "//a.test/:_authToken=root\n//a.test/team/:_auth=dGVhbTpwdw==\n//a.test/old/:username=octo\n//a.test/old/:_password=cHc=\n"
	if err := os.WriteFile(filepath.Join(home, ".npmrc"), []byte(npmrc), 0o600); err != nil {
		t.Fatal(err)
	}
	v := New(&guard.Policy{Home: home}, nil)
	if err := v.addNpm(); err != nil {
		t.Fatal(err)
	}
	placeholder := v.lend(loan{secret: "token", hosts: endpoints("a.test")})
	for _, c := range []struct{ path, given, want string }{
		{"/x", "Bearer masked", "Bearer root"},
		{"/team/x", basic("masked:masked"), basic("team:pw")},
		{"/old/x", basic("octo:garbled"), basic("octo:pw")},
		{"/x", basic("other:own"), basic("other:own")},
		{"/x.git", basic("git:" + placeholder), basic("git:token")},
		{"/x", "Bearer " + placeholder, "Bearer token"},
	} {
		request, server, response := httptest.NewRequest(http.MethodGet, "https://a.test"+c.path, nil), &parrot{}, httptest.NewRecorder()
		request.Header.Set(authorization, c.given)
		forward(response, request, server, v.loans)
		if server.got != c.want {
			t.Errorf("%s with %q: sent %q, want %q", c.path, c.given, server.got, c.want)
		}
		// Result has the first headers that were written, which are the interim ones.
		if shown := fmt.Sprint(response.Result().Header, response.Header()); strings.Count(shown, c.given) != 3 {
			t.Errorf("%s with %q: the client got %s", c.path, c.given, shown)
		}
	}
}
