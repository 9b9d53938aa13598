package network

import (
	"io"
	"net"
	"net/url"
	"testing"

	"ackit/guard"
)

// The proxy gets the name, not an address, and what the server says first is not lost.
func TestTunnelThroughTheUsersProxy(t *testing.T) {
	const greeting = "SSH-2.0\r\n"
	for address, c := range map[string]struct {
		ask      func(net.Conn, *url.URL, guard.Endpoint) error
		exchange [][2]string
	}{
		"socks5h://proxy": {askSOCKS, [][2]string{
			{"\x05\x01\x00", "\x05\x00"},
			{"\x05\x01\x00\x03\x06a.test\x00\x16", "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00" + greeting},
		}},
		"http://u:p%40@proxy": {askHTTP, [][2]string{{
			"CONNECT a.test:22 HTTP/1.1\r\nHost: a.test:22\r\nUser-Agent: Go-http-client/1.1\r\nProxy-Authorization: Basic dTpwQA==\r\n\r\n",
			"HTTP/1.1 200 OK\r\n\r\n" + greeting,
		}}},
	} {
		client, server := net.Pipe()
		go func() {
			defer server.Close()
			for _, turn := range c.exchange {
				got := make([]byte, 1024)
				if n, _ := server.Read(got); string(got[:n]) != turn[0] {
					t.Errorf("%s got %q", address, got[:n])
				}
				_, _ = io.WriteString(server, turn[1])
			}
		}()
		proxy, _ := url.Parse(address)
		err := c.ask(client, proxy, guard.Endpoint{Name: "a.test", Port: 22})
		if rest, _ := io.ReadAll(client); err != nil || string(rest) != greeting {
			t.Errorf("%s: got %q and %v", address, rest, err)
		}
	}
}
