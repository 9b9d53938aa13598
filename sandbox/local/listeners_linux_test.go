package local

import (
	"net"
	"os"
	"slices"
	"testing"
)

func TestBothSourcesListAListener(t *testing.T) {
	for _, address := range []string{"127.0.0.1:0", "[::1]:0"} {
		server, err := net.Listen("tcp", address)
		if err != nil {
			continue // this machine has no IPv6
		}
		defer server.Close()
		at := server.Addr().(*net.TCPAddr).AddrPort()
		found, err := Listeners(at)
		if err != nil || len(found) != 1 || found[0].Address != at || found[0].User != os.Getuid() {
			t.Fatalf("at %v: got %+v and %v", at, found, err)
		}
		found[0].Cgroup = 0
		if all, err := fromProc(); !slices.Contains(all, found[0]) {
			t.Errorf("/proc does not list %+v: %v", found[0], err)
		}
	}
}
