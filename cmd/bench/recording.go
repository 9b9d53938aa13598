//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"time"
)

// packages are what the recording section installs: some 10,000 files.
var packages = []string{"typescript@5.9.3", "eslint@9.39.1", "lodash@4.17.21", "date-fns@4.1.0", "rxjs@7.8.2"}

// recording times whole sessions, since the record is finished at their end.
func recording(l *lab) {
	without, with := l.mode("full", "--no-record"), l.mode("full")
	both := func(title string, rounds int, dir, prepare string, args ...string) {
		var trials []trial
		for i, s := range []sandbox{without, with} {
			trials = append(trials, trial{[]string{"not recorded", "recorded"}[i], func() time.Duration {
				// Nor should either pay for pruning the other's record.
				output(l.command(dir, "sh", "-ec", "rm -rf ~/.local/state/ackit/changes; "+prepare))
				return elapsed(l.command(dir, slices.Concat(s.prefix, args)...))
			}})
		}
		compare(title, rounds, trials...)
	}
	both("Launching `true`", 200, l.workspace(0, 0), "", "true")
	both("A clean build of gofmt", 3, l.workspace(1, usualGlobs), "", l.self, "time-build")

	dir := l.dir + "/npm"
	must(os.MkdirAll(dir, 0o755))
	must(os.WriteFile(dir+"/package.json", []byte("{}"), 0o644))
	flags := []string{"--no-audit", "--no-fund", "--ignore-scripts", "--no-update-notifier", "--cache", l.dir + "/home/.npm"}
	// The user's own settings may name a registry, and npm's cache goes by it.
	flags = append(flags, "--registry", output(exec.Command("npm", "config", "get", "registry")))
	install := l.command(dir, slices.Concat([]string{"npm", "install"}, flags, packages)...)
	install.Env = nil
	output(install)
	output(l.command(dir, "sh", "-ec", "rm -rf ../npm-installed; cp -a node_modules ../npm-installed"))
	const refill = "rm -rf node_modules; cp -a ../npm-installed node_modules; sync"
	ci := slices.Concat([]string{"npm", "ci", "--offline"}, flags)
	files := output(l.command(dir, "sh", "-c", "find node_modules | wc -l"))
	both(fmt.Sprintf("`npm ci`, %s files", files), 5, dir, "rm -rf node_modules; sync", ci...)
	both("`npm ci` over the same files", 5, dir, refill, ci...)
	both("`rm -rf node_modules`", 11, dir, refill, "rm", "-rf", "node_modules")
}
