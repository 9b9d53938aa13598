package control

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

// FuzzServer sends any bytes at all. The server must end the exchange with one well-formed
// answer or none, never crash, and serve the next caller as usual.
func FuzzServer(f *testing.F) {
	type order struct {
		Name string   `json:"name"`
		Args []string `json:"args"`
	}
	echo, session := Request[order, string]{"echo"}, f.TempDir()
	server, err := Listen(session)
	if err != nil {
		f.Fatal(err)
	}
	echo.Handle(server, func(_ context.Context, caller Caller, in order) (string, error) {
		for _, arg := range in.Args {
			caller.Progress(arg)
		}
		return in.Name, nil
	})
	server.Start(nil)
	f.Cleanup(server.Close)

	const whole = `{"version":1,"name":"echo","body":{"name":"a","args":["b",""]}}`
	for _, seed := range []string{
		whole, whole + whole, whole[:30], "", "null", "\xff\x00", strings.Repeat("[", 20000),
		`{"version":2,"name":"echo","body":{}}`, `{"version":1,"name":"other"}`, `{"version":1,"name":"echo"}`,
		`{"version":1,"name":"echo","body":{"extra":1}}`, `{"version":1e999,"name":7}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, request []byte) {
		conn, err := dial(session)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		go func() {
			_, _ = conn.Write(request) // the server may hang up first
			_ = conn.(*net.UnixConn).CloseWrite()
		}()

		finals := 0
		for answers := json.NewDecoder(conn); answers.More(); {
			var a answer
			if err := answers.Decode(&a); err != nil && !errors.Is(err, syscall.ECONNRESET) {
				t.Fatalf("a malformed answer: %v", err)
			}
			if a.Progress == "" {
				finals++
			}
			if finals > 1 || strings.Contains(a.Error, "internal error") {
				t.Fatalf("answer %+v, after %d final ones", a, finals)
			}
		}
		if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal("the server never ended the exchange")
		}
		if reply, err := echo.Call(t.Context(), session, order{Name: "next"}); reply != "next" {
			t.Fatalf("the next caller got %q, %v", reply, err)
		}
	})
}
