package control

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

type greeting struct{ Name string }

var greet = Request[greeting, int]{"greet"}

func serve(t *testing.T, dir string, fn func(context.Context, Caller, greeting) (int, error)) {
	t.Helper()
	s, err := Listen(dir)
	if err != nil {
		t.Fatal(err)
	}
	greet.Handle(s, fn)
	s.Start(nil)
	t.Cleanup(s.Close)
}

func TestReplyFollowsProgressAndNamesTheSender(t *testing.T) {
	deep := filepath.Join(t.TempDir(), strings.Repeat("d", 120))
	if err := os.Mkdir(deep, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, dir := range []string{t.TempDir(), deep} {
		serve(t, dir, func(_ context.Context, c Caller, g greeting) (int, error) {
			c.Progress("hello")
			c.Progress(g.Name)
			return c.PID, nil
		})
		var heard []string
		pid, err := greet.Stream(t.Context(), dir, greeting{"you"}, func(s string) { heard = append(heard, s) })
		if err != nil || pid != os.Getpid() || !slices.Equal(heard, []string{"hello", "you"}) {
			t.Errorf("got pid %d, progress %q, error %v", pid, heard, err)
		}
	}
}

func TestHangingUpCancelsTheHandler(t *testing.T) {
	dir, cancelled := t.TempDir(), make(chan struct{})
	serve(t, dir, func(ctx context.Context, c Caller, _ greeting) (int, error) {
		c.Progress("started")
		<-ctx.Done()
		close(cancelled)
		return 0, nil
	})
	ctx, cancel := context.WithCancel(t.Context())
	if _, err := greet.Stream(ctx, dir, greeting{}, func(string) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-cancelled
}

func TestWithoutALauncher(t *testing.T) {
	for _, dir := range []string{"", t.TempDir()} {
		if _, err := Status.Call(t.Context(), dir, None{}); !errors.Is(err, ErrNoSession) {
			t.Errorf("%q: got %v", dir, err)
		}
	}
}

func connect(t *testing.T, dir string) *net.UnixConn {
	t.Helper()
	conn, err := dial(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn.(*net.UnixConn)
}

func TestBadRequestsAreRefused(t *testing.T) {
	dir := t.TempDir()
	serve(t, dir, func(context.Context, Caller, greeting) (int, error) { panic("oops") })
	for request, want := range map[string]string{
		`{"version":1,"name":"shell","body":{}}`:        "does not serve",
		`{"version":2,"name":"greet","body":{}}`:        "not the version",
		`{"version":1,"name":"greet","body":{"Uid":0}}`: "unknown field",
		`{"version":1,"name":"greet","body":{}}`:        "internal error",
		`nonsense`:                                      "malformed request",
	} {
		conn := connect(t, dir)
		if _, err := io.WriteString(conn, request); err != nil {
			t.Fatal(err)
		}
		if reply, _ := io.ReadAll(conn); !strings.Contains(string(reply), want) {
			t.Errorf("%s: got %s, want %q", request, reply, want)
		}
	}
}

func TestARequestHasOneAuthor(t *testing.T) {
	dir := t.TempDir()
	serve(t, dir, func(context.Context, Caller, greeting) (int, error) { return 1, nil })
	conn := connect(t, dir)
	shared, err := conn.File()
	if err != nil {
		t.Fatal(err)
	}
	defer shared.Close()
	if _, err := io.WriteString(conn, `{"version":1,"name":"greet",`); err != nil {
		t.Fatal(err)
	}
	other := exec.Command("echo", `"body":{}}`)
	other.Stdout = shared
	if err := other.Run(); err != nil {
		t.Fatal(err)
	}
	if reply, _ := io.ReadAll(conn); !strings.Contains(string(reply), "more than one process") {
		t.Errorf("got %s", reply)
	}
}
