//go:build linux

package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"time"

	"ackit/internal/mocknet"
)

const (
	connects      = 2000
	downloadBytes = 2 << 30
	heldAtOnce    = 1000
)

// network runs its section on a machine whose only network leads to mock hosts.
func network(l *lab) {
	if _, err := os.Stat(mocknet.Log); err != nil {
		// Closed connections would otherwise hold more ports than the machine has.
		machine := mocknet.Machine{Setup: "echo 0 >/proc/sys/net/ipv4/tcp_max_tw_buckets"}
		cmd := machine.Command(l.self, "-only", "^network$", "-ackit", l.ackit, "-before", *beforeFlag, "-dir", l.dir)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		must(cmd.Run())
		return
	}
	dir := l.workspace(0, 0)
	open, listed := l.settled("full"), l.mode("full", "--quiet", "--allow-host", "allowed.test:*", "--allow-host", "198.51.100.10:*")
	listed.name = "ackit full, with an allow-list"
	sandboxes := []sandbox{open, listed}
	if *beforeFlag != "" {
		sandboxes = slices.Insert(sandboxes, 0, sandbox{"the earlier ackit", append([]string{*beforeFlag}, open.prefix[1:]...)})
	}
	var launches []trial
	for _, s := range sandboxes {
		launches = append(launches, l.whole(s, dir, "true"))
	}
	compare("Launching `true`", 100, launches...)
	for _, to := range [][2]string{{"its own server", ""}, {"another machine", "198.51.100.10:7"}} {
		var trials []trial
		for _, s := range append(sandboxes, native) {
			trials = append(trials, l.within(s, dir, "time-connects", to[1]).per(connects))
		}
		compare("One connection to "+to[0], 5, trials...)
	}
	compare("Downloading 2 GiB", 5,
		l.within(native, dir, "time-download", plainProxy("allowed.test:80")).named("a plain TCP proxy"),
		l.within(listed, dir, "time-download", "allowed.test:80"), l.within(native, dir, "time-download", "allowed.test:80"))
	l.holdConnections(listed, dir)
}

func plainProxy(to string) (address string) {
	listener := check(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		for {
			client, server := check(listener.Accept()), check(net.Dial("tcp", to))
			go func() {
				_, _ = io.Copy(server, client)
				server.Close()
			}()
			go func() {
				_, _ = io.Copy(client, server)
				client.Close()
			}()
		}
	}()
	return listener.Addr().String()
}

func (l *lab) holdConnections(s sandbox, dir string) {
	cmd := l.command(dir, append(s.prefix, l.self, "hold-on-request")...)
	requests, answers := check(cmd.StdinPipe()), bufio.NewScanner(check(cmd.StdoutPipe()))
	must(cmd.Start())
	fmt.Printf("\nThe launcher, after rounds of %d connections at once\n", heldAtOnce)
	for round := range 21 {
		fmt.Fprintln(requests)
		if !answers.Scan() {
			must(fmt.Errorf("the connections did not hold: %w", cmd.Wait()))
		}
		if round%5 == 0 {
			time.Sleep(time.Second)
			status := check(os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)))
			descriptors := len(check(os.ReadDir(fmt.Sprintf("/proc/%d/fd", cmd.Process.Pid))))
			fmt.Printf("  round %-3d %s kB, %d descriptors\n", round+1, regexp.MustCompile(`RssAnon:\s*(\d+)`).FindSubmatch(status)[1], descriptors)
		}
	}
	requests.Close()
	must(cmd.Wait())
}

// timeConnects takes an empty address for a server of its own.
func timeConnects(args []string) {
	address := args[0]
	if address == "" {
		listener := check(net.Listen("tcp", "127.0.0.1:0"))
		address = listener.Addr().String()
		go func() {
			for {
				check(listener.Accept()).Close()
			}
		}()
	}
	began := time.Now()
	for range connects {
		check(net.Dial("tcp", address)).Close()
	}
	fmt.Println(int64(time.Since(began)))
}

func timeDownload(args []string) {
	began := time.Now()
	response := check((&http.Client{Transport: &http.Transport{}}).Get(fmt.Sprintf("http://%s/bytes/%d", args[0], downloadBytes)))
	defer response.Body.Close()
	check(io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, make([]byte, 1<<20)))
	fmt.Println(int64(time.Since(began)))
}

func holdOnRequest([]string) {
	for requests := bufio.NewScanner(os.Stdin); requests.Scan(); fmt.Println() {
		var conns []net.Conn
		for range heldAtOnce {
			conns = append(conns, check(net.Dial("tcp", "allowed.test:7")))
		}
		for _, conn := range conns {
			check(conn.Write([]byte{0}))
			check(conn.Read([]byte{0}))
		}
		for _, conn := range conns {
			conn.Close()
		}
	}
}
