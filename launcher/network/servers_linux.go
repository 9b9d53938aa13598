package network

import (
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/local"
)

// servers tells who runs the servers on this machine.
type servers struct {
	isInside func(pid int) bool

	mutex    sync.Mutex
	admitted []netip.AddrPort
	known    map[local.Listener]guard.Server
}

func (s *servers) admit(server netip.AddrPort) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.admitted = append(s.admitted, server)
}

// at returns the least harmless of the servers that a connection to the address could reach.
func (s *servers) at(address netip.AddrPort) (guard.Server, error) {
	listeners, err := local.Listeners(address)
	if err != nil || len(listeners) > 0 {
		return s.worstOf(listeners), err
	}
	// The caller must not try for itself, or it would reach a server that has just started. Yet a
	// firewall rule can forward a port to a container, with no listener here.
	probe, err := net.DialTimeout("tcp", address.String(), time.Second)
	if errors.Is(err, unix.ECONNREFUSED) {
		return 0, unix.ECONNREFUSED
	}
	if err == nil {
		probe.Close()
	}
	if listeners, err = local.Listeners(address); err != nil || len(listeners) > 0 {
		return s.worstOf(listeners), err
	}
	return guard.ForeignServer, nil
}

func (s *servers) worstOf(listeners []local.Listener) (worst guard.Server) {
	const remembered = 1024
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, listener := range listeners {
		server, found := s.known[listener]
		if !found {
			if s.known == nil || len(s.known) == remembered {
				s.known = map[local.Listener]guard.Server{}
			}
			server = s.identify(listener)
			s.known[listener] = server
		}
		worst = max(worst, server)
	}
	return worst
}

func (s *servers) identify(listener local.Listener) guard.Server {
	var holders []int
	if listener.User == os.Getuid() {
		for pid, inode := range local.Sockets() {
			if inode == listener.Inode {
				holders = append(holders, pid)
			}
		}
	}
	switch {
	case slices.Contains(s.admitted, listener.Address) && slices.Contains(holders, os.Getpid()):
		return guard.InsideServer
	case slices.ContainsFunc(holders, s.isInside):
		return guard.InsideServer
	case slices.ContainsFunc(holders, forwardsPorts):
		return guard.ForeignServer
	case isSSH(listener):
		return guard.SSHServer
	case listener.User != os.Getuid() || len(holders) == 0 && isPublishedByPasta(listener.Address.Port()):
		return guard.ForeignServer
	}
	return guard.UsersServer
}

// forwarders listen on the ports that containers publish.
var forwarders = []string{
	"docker-proxy", "rootlesskit", "rootlessport", "containers-rootlessport", "slirp4netns", "pasta", "pasta.avx2",
	"conmon", "gvproxy", "com.docker.backend",
}

func forwardsPorts(pid int) bool {
	executable, _ := os.Readlink(procPath(pid, "exe"))
	executable = strings.TrimSuffix(executable, " (deleted)")
	return slices.Contains(forwarders, filepath.Base(executable)) || slices.Contains(forwarders, filepath.Base(commandLine(pid)[0]))
}

// isPublishedByPasta reads the ports from pasta's arguments, since it hides its descriptors. No
// process of a session can do that, so none can pose as pasta.
func isPublishedByPasta(port uint16) bool {
	for pid, args := range processes("pasta", "pasta.avx2") {
		if _, err := os.Readlink(procPath(pid, "exe")); !errors.Is(err, os.ErrPermission) {
			continue
		}
		for i, arg := range args[1:] {
			// [ADDRESS/]FIRST[-LAST][:TARGET]
			outer, _, _ := strings.Cut(arg[strings.LastIndexByte(arg, '/')+1:], ":")
			first, last, _ := strings.Cut(outer, "-")
			low, _ := strconv.Atoi(first)
			high, _ := strconv.Atoi(last)
			if (args[i] == "-t" || args[i] == "--tcp-ports") && low > 0 && low <= int(port) && int(port) <= max(low, high) {
				return true
			}
		}
	}
	return false
}

func procPath(pid int, entry string) string { return "/proc/" + strconv.Itoa(pid) + "/" + entry }

// commandLine has at least one word. Servers that retitle themselves leave spaces between the words.
func commandLine(pid int) []string {
	content, _ := os.ReadFile(procPath(pid, "cmdline"))
	return strings.Split(strings.ReplaceAll(string(content), "\x00", " "), " ")
}

// processes returns the command lines of the processes with one of those names.
func processes(names ...string) map[int][]string {
	found := map[int][]string{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if name, _ := os.ReadFile(procPath(pid, "comm")); slices.Contains(names, strings.TrimSpace(string(name))) {
				found[pid] = commandLine(pid)
			}
		}
	}
	return found
}
