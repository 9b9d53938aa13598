package network

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
	"ackit/sandbox/local"
)

// stubAddress is the name server of a restricted session.
var stubAddress = guard.RelayRange.Addr().Next()

// names gives each name an address in guard.RelayRange. A name that is not allowed gets one too, so
// that it is refused at connect, where the port is known and the caller can be told why.
type names struct {
	mutex     sync.Mutex
	addresses map[string]netip.Addr
	byAddress map[netip.Addr]string
	oldest    []string
	last      netip.Addr
}

func (n *names) addressOf(name string) netip.Addr {
	const remembered = 1 << 16
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if addr, found := n.addresses[name]; found {
		return addr
	}
	if n.addresses == nil {
		n.addresses, n.byAddress = map[string]netip.Addr{}, map[netip.Addr]string{}
	}
	if len(n.oldest) == remembered {
		delete(n.byAddress, n.addresses[n.oldest[0]])
		delete(n.addresses, n.oldest[0])
		n.oldest = n.oldest[1:]
	}
	if n.last = n.last.Next(); !guard.RelayRange.Contains(n.last.Next()) { // the very last is for broadcasts
		n.last = stubAddress.Next()
	}
	n.addresses[name], n.byAddress[n.last], n.oldest = n.last, name, append(n.oldest, name)
	return n.last
}

func (n *names) nameOf(addr netip.Addr) string {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	return n.byAddress[addr]
}

// serveDNS answers questions over TCP, since a session's UDP is muted.
func (n *names) serveDNS(conn net.Conn) {
	const idle = 30 * time.Second
	for {
		_ = conn.SetDeadline(time.Now().Add(idle))
		var size uint16
		if binary.Read(conn, binary.BigEndian, &size) != nil {
			return
		}
		query := make([]byte, size)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply, err := n.answer(query)
		if err != nil {
			return
		}
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}

func (n *names) answer(query []byte) ([]byte, error) {
	const secondsToLive = 60
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil {
		return nil, err
	}
	question, err := parser.Question()
	if err != nil {
		return nil, err
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, Authoritative: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{question},
	}
	name, err := guard.CanonicalName(question.Name.String())
	if err != nil || strings.HasSuffix(name, ".arpa") && question.Type == dnsmessage.TypePTR {
		reply.RCode = dnsmessage.RCodeNameError
	} else if question.Type == dnsmessage.TypeA {
		addr := [4]byte{127, 0, 0, 1}
		if !isOwnName(name) {
			addr = n.addressOf(name).As4()
		}
		reply.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: dnsmessage.ClassINET, TTL: secondsToLive},
			Body:   &dnsmessage.AResource{A: addr},
		}}
	}
	return reply.Pack()
}

func isOwnName(name string) bool {
	hostname, _ := os.Hostname()
	return guard.Endpoint{Name: name}.IsLoopback() || strings.EqualFold(name, hostname)
}

const (
	resolvConf = "/etc/resolv.conf"
	hostsFile  = "/etc/hosts"
)

// resolverWatches follow the files by name too: a change of network replaces resolv.conf's link.
func resolverWatches() (watches []callout.Watch) {
	for _, path := range []string{resolvConf, hostsFile} {
		watches = append(watches, callout.Watch{Ops: callout.Read | callout.ReadMissing, Name: "*" + filepath.Base(path), Path: "/etc"})
		if target, err := filepath.EvalSymlinks(path); err == nil && target != path {
			watches = append(watches, callout.Watch{Ops: callout.Read, Path: target})
		}
	}
	return append(watches, callout.Watch{Ops: callout.Read, Name: "*resolv.conf", Path: "/run"})
}

func (r *Router) serveResolverFile(call *callout.Call) callout.Answer {
	is := func(path string) bool { return call.Path == path || slices.Contains(call.Aliases, path) }
	restricted := r.network().Restricts(call.Exempt)
	switch {
	case is(resolvConf) && restricted:
		return callout.Content(fmt.Appendf(nil, "# ackit answers this session's look-ups.\nnameserver %s\nsearch .\noptions use-vc ndots:0\n", stubAddress))
	case is(hostsFile) && call.Decision.Allowed:
		return callout.Content(r.hosts(restricted))
	}
	return callout.Answer{}
}

// A hostsLine is a line of the machine's hosts file.
type hostsLine struct {
	addr  netip.Addr
	names []string
}

func readHosts() (lines []hostsLine) {
	const largest = 64 << 20
	text, _ := fsutil.ReadFile(hostsFile, largest)
	for line := range strings.Lines(strings.ToLower(string(text))) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 1 {
			if addr, err := netip.ParseAddr(words[0]); err == nil {
				lines = append(lines, hostsLine{addr, words[1:]})
			}
		}
	}
	return lines
}

// hosts returns the session's hosts file. It is how intercepted names reach the relay while the
// network is open, and how musl, which never asks DNS over TCP first, finds the allowed ones.
func (r *Router) hosts(restricted bool) (file []byte) {
	relayed := map[string]bool{}
	relay := func(name string) {
		if !relayed[name] && !isOwnName(name) {
			relayed[name] = true
			file = fmt.Appendf(file, "%s %s\n", r.names.addressOf(name), name)
		}
	}
	for _, endpoint := range r.intercepted() {
		relay(endpoint.Name)
	}
	for _, allowed := range r.network().Allowed() {
		if restricted && allowed.IsName() {
			relay(allowed.Name)
		}
	}
	for _, line := range readHosts() {
		names := slices.DeleteFunc(line.names, func(name string) bool { return relayed[name] })
		if isLocal, _ := local.IsAddress(line.addr); restricted && !isLocal && line.addr.IsGlobalUnicast() {
			for _, name := range names {
				if name, err := guard.CanonicalName(name); err == nil {
					relay(name)
				}
			}
		} else if len(names) > 0 {
			file = fmt.Appendf(file, "%s %s\n", line.addr, strings.Join(names, " "))
		}
	}
	return file
}
