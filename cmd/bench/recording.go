//go:build linux

package main

import (
	"fmt"
	"os"
	"slices"
	"time"
)

// makePackages packs each top directory of Go's source tree for npm, so that no registry is needed.
const makePackages = `rm -rf node_modules package*.json ../installed ./*.tgz; echo {} >package.json
	for dir in "$(go env GOROOT)"/src/*/; do
		name=go-$(basename "$dir")
		mkdir package; cp -rL "$dir" package/src; chmod -R u+w package
		echo "{\"name\": \"$name\", \"version\": \"1.0.0\"}" >package/package.json
		tar czf "$name.tgz" package; rm -r package
	done
	npm install --offline --no-audit --no-fund ./*.tgz; cp -a node_modules ../installed`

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
	output(l.command(dir, "sh", "-ec", makePackages))
	const refill = "rm -rf node_modules; cp -a ../installed node_modules; sync"
	ci := []string{"npm", "ci", "--offline", "--no-audit", "--no-fund"}
	files := output(l.command(dir, "sh", "-c", "find node_modules | wc -l"))
	both(fmt.Sprintf("`npm ci`, %s files", files), 5, dir, "rm -rf node_modules; sync", ci...)
	both("`npm ci` over the same files", 5, dir, refill, ci...)
	both("`rm -rf node_modules`", 11, dir, refill, "rm", "-rf", "node_modules")
}
