package network

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
	"ackit/sandbox/local"
)

const sshdDir = "/etc/ssh"

// isSSH reports whether a listener is an SSH server's. Only root can see which process holds root's
// sockets, so this goes by the service that it runs in, and by the ports that such servers are given.
func isSSH(listener local.Listener) bool {
	for _, unit := range []string{"ssh.service", "ssh.socket", "sshd.service", "sshd.socket"} {
		var status unix.Stat_t
		if unix.Stat("/sys/fs/cgroup/system.slice/"+unit, &status) == nil && status.Ino == listener.Cgroup {
			return true
		}
	}
	ports := append(configuredPorts(sshdDir+"/sshd_config", 0), "22")
	for _, args := range processes("sshd", "dropbear") {
		ports = append(ports, argumentPorts(args)...)
	}
	return slices.Contains(ports, strconv.Itoa(int(listener.Address.Port())))
}

func argumentPorts(args []string) (ports []string) {
	for i, arg := range args {
		if len(arg) < 2 || arg[0] != '-' {
			continue
		}
		// Flags without a value may come first, as in -Dp2222.
		flags := strings.TrimLeft(arg[1:], "46DdeqFER")
		if flags == "" {
			continue
		}
		value := strings.Fields(flags[1:] + " " + strings.Join(args[i+1:], " "))
		switch {
		case len(value) == 0:
		case flags[0] == 'p':
			ports = append(ports, portOf(value[0]))
		case flags[0] == 'f':
			ports = append(ports, configuredPorts(value[0], 0)...)
		case flags[0] == 'o':
			ports = append(ports, settingPorts(strings.Join(value, " "), 0)...)
		}
	}
	return ports
}

func configuredPorts(path string, depth int) (ports []string) {
	const largest = 1 << 20
	text, _ := fsutil.ReadFile(path, largest)
	for line := range strings.Lines(string(text)) {
		ports = append(ports, settingPorts(line, depth)...)
	}
	return ports
}

func settingPorts(line string, depth int) (ports []string) {
	const deepest = 8
	words := strings.Fields(strings.NewReplacer("=", " ", `"`, "").Replace(line))
	if len(words) < 2 {
		return nil
	}
	switch keyword := strings.ToLower(words[0]); {
	case keyword == "port" || keyword == "listenaddress":
		return []string{portOf(words[1])}
	case keyword == "include" && depth < deepest:
		for _, pattern := range words[1:] {
			if !filepath.IsAbs(pattern) {
				pattern = filepath.Join(sshdDir, pattern)
			}
			paths, _ := filepath.Glob(pattern)
			for _, path := range paths {
				ports = append(ports, configuredPorts(path, depth+1)...)
			}
		}
	}
	return ports
}

// portOf takes PORT or ADDRESS:PORT.
func portOf(text string) string { return text[strings.LastIndexByte(text, ':')+1:] }
