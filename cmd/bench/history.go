//go:build linux

package main

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

var commitsFlag = flag.Int("commits", 100_000, "the length of the history that the section of that name makes")

// history measures the view of git's history: making it, and git's work through it.
func history(l *lab) {
	dir := l.longHistory(*commitsFlag)
	full := l.settled("full")
	first := trial{"ackit full, the first git command", func() time.Duration {
		must(os.RemoveAll(dir + "/.git/ackit"))
		must(os.RemoveAll(l.dir + "/home/.local/state/ackit/git-history"))
		return l.whole(full, dir, "git", "log", "-1").run()
	}}
	title := fmt.Sprint(" on ", *commitsFlag, " commits")
	compare("Making the view"+title, 3, l.whole(native, dir, "sh", "-c", "git log --raw --all >/dev/null").named("git log --raw --all"), first)

	plain := l.mode("full", "--quiet", "--allow-read", "generated/library")
	plain.name = "ackit full, nothing hidden"
	if *beforeFlag != "" {
		plain = sandbox{"the earlier ackit", append([]string{*beforeFlag}, full.prefix[1:]...)}
	}
	compare("Launching `true`"+title, 50, l.whole(plain, dir, "true"), l.whole(full, dir, "true"))
	compare("A session's first `git status`, with the launch,"+title, 21, l.whole(plain, dir, "git", "status"), l.whole(full, dir, "git", "status"))
	for _, command := range [][]string{{"git", "status"}, {"git", "log", "-p", "-500"}} {
		var trials []trial
		for _, s := range []sandbox{plain, full, native} {
			trials = append(trials, l.within(s, dir, append([]string{"time-again"}, command...)...))
		}
		compare("`"+strings.Join(command, " ")+"`"+title, 21, trials...)
	}
}

// longHistory returns a packed repository of 4,000 files. Each commit changes two, and every tenth a guarded one.
func (l *lab) longHistory(commits int) string {
	const directories, filesInEach, lines = 100, 40, 60
	dir := fmt.Sprint(l.dir, "/history-", commits)
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	must(os.MkdirAll(dir, 0o755))
	random := rand.New(rand.NewPCG(1, 1))
	contents := map[string][]string{}
	var stream bytes.Buffer
	change := func(directory, file int) {
		path := fmt.Sprintf("src/part%d/file%d.go", directory, file)
		if directory == 0 {
			path = fmt.Sprintf("generated/library/file%d.go", file)
		}
		for len(contents[path]) < lines {
			contents[path] = append(contents[path], fmt.Sprintf("var name%d = %d\n", len(contents[path]), random.Int64()))
		}
		contents[path][random.IntN(lines)] = fmt.Sprintf("var changed = %d\n", random.Int64())
		content := strings.Join(contents[path], "")
		fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	for n := range commits {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter bench <bench@example.com> %d +0000\ndata 6\nchange\n", 1_500_000_000+n)
		for i := 0; n == 0 && i < directories*filesInEach; i++ {
			change(i/filesInEach, i%filesInEach)
		}
		change(1+random.IntN(directories-1), random.IntN(filesInEach))
		change(min(n%10, 1)*(1+random.IntN(directories-1)), random.IntN(filesInEach))
	}
	must(os.WriteFile(dir+"/.agent-context-kit.json", []byte(`{"readGuard": {"paths": ["generated/library"]}}`), 0o644))
	cmd := l.command(dir, "sh", "-ec", `git init -q -b main; git config gc.auto 0; git fast-import --quiet; git repack -adfq --window=4
		git checkout -qf main; find src generated -type f -exec touch -t 202001010000 {} +; git update-index -q --refresh; sync`)
	cmd.Stdin = &stream
	output(cmd)
	return dir
}
