package integrations

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"ackit/guard"
)

var xdgMoves = map[string]string{
	"XDG_CONFIG_HOME": "~/.config",
	"XDG_CACHE_HOME":  "~/.cache",
	"XDG_DATA_HOME":   "~/.local/share",
	"XDG_STATE_HOME":  "~/.local/state",
}

// AgentIn returns [Host.Agent] with its name, and with its paths where environ puts them.
func (h *Host) AgentIn(environ []string) guard.Agent {
	agent := h.Agent
	agent.Name, agent.Needs = h.Name, slices.Clip(agent.Needs)
	for _, paths := range []*[]string{&agent.State, &agent.Control, &agent.Watched, &agent.Code, &agent.Logins, &agent.Daemons, &agent.Transcripts} {
		*paths = h.withMoved(*paths, environ)
	}
	return agent
}

// withMoved keeps the usual paths too, since a later launch may not have the variable.
func (h *Host) withMoved(paths, environ []string) []string {
	all := slices.Clone(paths)
	for _, path := range paths {
		if moved, ok := h.moved(path, environ); ok && !slices.Contains(all, moved) {
			all = append(all, moved)
		}
	}
	return all
}

// moved applies the variable that moves the innermost directory around path, the host's own first.
func (h *Host) moved(path string, environ []string) (moved string, ok bool) {
	innermost := ""
	for _, moves := range []map[string]string{h.Moves, xdgMoves} {
		for variable, from := range moves {
			if len(from) <= len(innermost) || !guard.Within(path, from) {
				continue
			}
			if dir := Getenv(environ, variable); filepath.IsAbs(dir) {
				innermost, moved = from, filepath.Clean(dir)+path[len(from):]
			}
		}
	}
	return moved, moved != ""
}

// Locate returns where the host looks for a path that starts with "~/", given its environment.
// It is empty if that needs a home directory and there is none.
func (h *Host) Locate(path string, environ []string) string {
	if moved, ok := h.moved(path, environ); ok {
		return filepath.Clean(moved)
	}
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path
	}
	if home := Getenv(environ, "HOME"); home != "" {
		return filepath.Join(home, rest)
	}
	return ""
}

// IsProbe reports whether a refused access is one that the host tries at every start, and works without.
func (h *Host) IsProbe(decision guard.Decision, environ []string) bool {
	path := decision.Path
	if decision.Op != guard.Write { // each interface asks tmux what the terminal can do
		return decision.Op == guard.Connect && strings.HasPrefix(Getenv(environ, "TMUX"), path+",")
	}
	if home := Getenv(environ, "HOME"); guard.Within(path, home) && slices.ContainsFunc(h.Probes, matches("~"+path[len(home):])) {
		return true
	}
	return slices.ContainsFunc(h.withMoved(h.Probes, environ), matches(path))
}

// IsOptionalHost reports whether a refused connection is one that the host makes unasked, and works without.
func (h *Host) IsOptionalHost(decision guard.Decision) bool {
	to, err := guard.ParseEndpoint(decision.Path, 0)
	return decision.Op == guard.Reach && err == nil && slices.ContainsFunc(h.Network.Optional, matches(to.Name))
}

func matches(path string) func(glob string) bool {
	return func(glob string) bool { return doublestar.MatchUnvalidated(glob, path) }
}

// Getenv returns the value of a variable in environ.
func Getenv(environ []string, name string) string {
	for _, entry := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(entry, "="); key == name {
			return value
		}
	}
	return ""
}
