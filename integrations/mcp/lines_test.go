package mcp

import (
	"bufio"
	"io"
	"strings"
	"testing"

	"ackit/guard"
)

func TestBadLineGetsAnErrorAndTheSessionGoesOn(t *testing.T) {
	requests, client := io.Pipe()
	output, replies := io.Pipe()
	ended := make(chan error)
	go func() { ended <- Server{Policy: &guard.Policy{}}.Serve(t.Context(), requests, replies) }()
	lines := bufio.NewReader(output)
	for _, test := range [][2]string{
		{`{"jsonrpc": "2.0", "id": 1, "method"`, `"id":null,"error":{"code":-32700`},
		{"\r\n\xff", `"code":-32700`},
		{`{"id": "a", "method": "ping"}`, `"id":"a","error":{"code":-32600`},
		{`[]`, `"code":-32600`},
		{`7`, `"code":-32600`},
		{strings.Repeat(" ", maxMessageBytes) + "{}", "larger than 64 MiB"},
		{`{"jsonrpc": "2.0", "id": 2, "method": "ping"} ` + "\r", `"id":2,"result":{}`},
	} {
		go func() { _, _ = io.WriteString(client, test[0]+"\n") }()
		if reply, err := lines.ReadString('\n'); !strings.Contains(reply, test[1]) {
			t.Fatalf("%.40q: got %s %v, want %s", test[0], reply, err, test[1])
		}
	}
	client.Close()
	if err := <-ended; err != nil {
		t.Error(err)
	}
}
