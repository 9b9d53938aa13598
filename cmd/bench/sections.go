//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/creack/pty"
)

const (
	usualGlobs = 15
	manyCopies = 18 // over 200,000 files
)

var searchCommand = []string{"time", "rg", "--count", "func main", "."}

func launch(l *lab) {
	empty, large := l.workspace(0, 0), l.workspace(manyCopies, usualGlobs)
	all := l.everySandbox(empty)
	compare("Launching `true`", 200, l.whole(l.bubblewrap(empty), empty, "true"), l.whole(l.mode("full"), empty, "true"), l.whole(l.mode("landlock"), empty, "true"))
	compare("Launching `true`", 10, l.whole(l.bubblewrap(empty), empty, "true"), l.whole(all[len(all)-1], empty, "true"))
	many := fmt.Sprint(l.files(large), " files, 15 `**` rules")
	compare("Launching `true` under ackit", 200,
		l.whole(l.mode("full"), empty, "true").named("an empty workspace"), l.whole(l.mode("full"), large, "true").named(many))
	usual := l.workspace(1, usualGlobs)
	compare("Launching `true` under ackit, on a terminal", 200,
		l.onTerminal(empty).named("an empty workspace"), l.onTerminal(large).named(many),
		l.onTerminal(usual).named(fmt.Sprint(l.files(usual), " files, 15 `**` rules")))
}

func (l *lab) onTerminal(dir string) trial {
	return trial{run: func() time.Duration {
		cmd, began := l.command(dir, append(l.mode("full").prefix, "true")...), time.Now()
		terminal := check(pty.Start(cmd))
		defer terminal.Close()
		must(cmd.Wait())
		return time.Since(began)
	}}
}

func (l *lab) files(dir string) int {
	return strings.Count(output(l.command(dir, "find", "src", "-type", "f")), "\n") + 1
}

func (l *lab) inEverySandbox(title string, rounds int, args ...string) {
	dir := l.workspace(1, usualGlobs)
	var trials []trial
	for _, s := range l.everySandbox(dir) {
		trials = append(trials, l.within(s, dir, args...))
	}
	compare(title, rounds, trials...)
}

func search(l *lab) {
	l.inEverySandbox("`rg` over Go's source tree", 21, searchCommand...)
	dir, rg := l.workspace(1, usualGlobs), searchCommand[1:]
	compare("`rg`, with the launch", 21, l.whole(native, dir, rg...), l.whole(l.settled("landlock"), dir, rg...), l.whole(l.bubblewrap(dir), dir, rg...))
}

func status(l *lab) {
	l.inEverySandbox("`git status`, as a session's first git command", 21, "time", "git", "status")
	l.inEverySandbox("`git status`, later", 21, "time-again", "git", "status")
}

func build(l *lab) { l.inEverySandbox("A clean build of gofmt", 3, "time-build") }

func hook(l *lab) {
	dir := l.workspace(1, usualGlobs)
	call := []string{"time-hook", l.ackit}
	compare("One hook call", 100, l.within(native, dir, "time", "node", "-e", "0").named("node -e 0"),
		l.within(l.mode("full"), dir, call...).named("ackit hook, in a session"), l.within(native, dir, call...).named("ackit hook, alone"),
		l.within(native, dir, "time", l.ackit, "--version").named("ackit --version"))
}

func scale(l *lab) {
	const opens = 40_000
	full, usual := l.settled("full"), l.workspace(1, usualGlobs)
	perFile := func(s sandbox, dir, name string) trial {
		return l.within(s, dir, searchCommand...).per(l.files(dir)).named(s.name + ", " + name)
	}
	// The large tree has its turns apart, since it may push the others out of the page cache.
	large, more := l.workspace(manyCopies, usualGlobs), fmt.Sprint(manyCopies, " times the files")
	compare("`rg`, per file", 11, perFile(full, usual, "as above"), perFile(full, l.workspace(1, 10*usualGlobs), "ten times the rules"))
	compare("`rg`, per file", 3, perFile(native, large, more), perFile(full, large, more))
	perOpen := func(s sandbox, processes int) trial {
		return l.within(s, usual, "time-opens", fmt.Sprint(processes), fmt.Sprint(opens)).per(opens).named(fmt.Sprint(s.name, ", processes: ", processes))
	}
	compare("Elapsed time per open", 5, perOpen(full, 2), perOpen(full, 20), perOpen(full, 1), perOpen(native, 1))
	atDepth := func(s sandbox, depth int) trial {
		file := "src/" + strings.Repeat("d/", depth-1) + "file"
		must(os.MkdirAll(filepath.Dir(usual+"/"+file), 0o755))
		must(os.WriteFile(usual+"/"+file, nil, 0o644))
		return l.within(s, usual, "time-open", file, fmt.Sprint(opens)).per(opens).named(fmt.Sprint(s.name, ", directories deep: ", depth))
	}
	defer os.RemoveAll(usual + "/src/d")
	compare("One open", 5, atDepth(full, 4), atDepth(full, 40), atDepth(native, 4), atDepth(native, 40))
}
