package launcher

import (
	"fmt"
	"os"
	"path/filepath"

	"ackit/integrations/hosts"
	"ackit/integrations/wrappers"
)

// bypassWrappers returns command with the agent itself in place of its wrapper. For an agent it also
// takes the wrappers off PATH: one that starts itself by name, as version managers' shims do, would
// otherwise be launched again and again. A shell keeps them, so that they wire each agent's hooks.
func bypassWrappers(command []string) ([]string, error) {
	path := os.Getenv("PATH")
	program, err := wrappers.Unwrap(command[0], path)
	if err != nil {
		return nil, err
	}
	if host, _ := hosts.Recognise(command); host == nil && program == command[0] {
		return command, nil
	}
	if len(wrappers.Dirs(path)) > 0 {
		if err := os.Setenv("PATH", wrappers.Without(path)); err != nil {
			return nil, fmt.Errorf("can't take the wrappers off PATH: %w", err)
		}
	}
	return append([]string{program}, command[1:]...), nil
}

// wrappedAgents returns the hosts that are installed behind a wrapper on PATH.
func wrappedAgents() (names []string) {
	path := os.Getenv("PATH")
	for _, dir := range wrappers.Dirs(path) {
		for _, name := range wrappers.Installed(dir) {
			if program, err := wrappers.Unwrap(filepath.Join(dir, name), path); err == nil {
				if host, _ := hosts.Recognise([]string{program}); host != nil {
					names = append(names, host.Name)
				}
			}
		}
	}
	return names
}
