package doctor

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"ackit/guard"
	"ackit/internal/hint"
)

// A desktopSocket is one through which a feature of the user's desktop works.
type desktopSocket struct {
	path     string // empty if the environment names none
	features string
	cost     string // what an agent that can reach it can do
}

func desktopSockets() []desktopSocket {
	runtime := os.Getenv("XDG_RUNTIME_DIR")
	inRuntime := func(name string) string {
		if name == "" || filepath.IsAbs(name) {
			return name
		}
		return filepath.Join(runtime, name)
	}
	var x11 string
	if number, isLocal := strings.CutPrefix(os.Getenv("DISPLAY"), ":"); isLocal {
		number, _, _ = strings.Cut(number, ".")
		x11 = "/tmp/.X11-unix/X" + number
	}
	bus, _ := strings.CutPrefix(os.Getenv("DBUS_SESSION_BUS_ADDRESS"), "unix:path=")
	bus, _, _ = strings.Cut(bus, ",")
	tmux, _, _ := strings.Cut(os.Getenv("TMUX"), ",")
	return []desktopSocket{
		{inRuntime(os.Getenv("WAYLAND_DISPLAY")), "pasting an image, the clipboard and windows", "read the clipboard and, on some desktops, type into other windows"},
		{x11, "pasting an image, the clipboard and windows", "read the screen and type into any window, your terminal included"},
		{cmp.Or(bus, inRuntime("bus")), "opening a browser, notifications and the keyring", "read the keyring and start programs outside the sandbox"},
		{os.Getenv("VSCODE_IPC_HOOK_CLI"), "opening files and links in the editor", "install extensions, which run outside the sandbox"},
		{os.Getenv("NVIM"), "the link to Neovim", "run commands outside the sandbox"},
		{tmux, "controlling tmux", "run commands outside the sandbox"},
	}
}

// examineDesktop says which features a session lacks here, and what each would cost.
func (r *Report) examineDesktop(policy *guard.Policy) {
	for _, socket := range desktopSockets() {
		if info, err := os.Stat(socket.path); err != nil || !filepath.IsAbs(socket.path) || info.Mode().Type() != fs.ModeSocket {
			continue
		}
		if decision := policy.Check(guard.Connect, socket.path); decision.Allowed {
			r.add("desktop", Note, "on: %s. Through %s the agent can %s", socket.features, policy.Display(decision.Path), socket.cost)
		} else {
			r.add("desktop", Note, "off: %s\n--allow-socket %s would also let the agent %s", socket.features, hint.ShellWord(decision.Path), socket.cost)
		}
	}
}
