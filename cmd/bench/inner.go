//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// inner commands run inside a sandbox. Those that time something print nanoseconds.
var inner = map[string]func(args []string){
	"time": func(args []string) {
		fmt.Println(int64(elapsed(exec.Command(args[0], args[1:]...))))
	},
	"time-again": func(args []string) {
		output(exec.Command(args[0], args[1:]...))
		fmt.Println(int64(elapsed(exec.Command(args[0], args[1:]...))))
	},
	"time-hook": func(args []string) {
		cmd := exec.Command(args[0], "hook", "claude", "PreToolUse")
		cmd.Stdin = strings.NewReader(`{"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": "` + check(os.Getwd()) +
			`", "tool_name": "Bash", "tool_input": {"command": "go vet ./... && cat src/1/go.mod"}}`)
		fmt.Println(int64(elapsed(cmd)))
	},
	"time-build": func([]string) {
		must(os.MkdirAll(os.TempDir(), 0o700)) // sandbox-runtime names one that it does not make
		cache := check(os.MkdirTemp("", "ackit-bench-cache"))
		defer os.RemoveAll(cache)
		cmd := exec.Command("go", "build", "-o", cache+"/gofmt", "cmd/gofmt")
		cmd.Env = append(os.Environ(), "GOCACHE="+cache)
		fmt.Println(int64(elapsed(cmd)))
	},
	// time-opens shares a number of opens among some processes.
	"time-opens": func(args []string) {
		processes, began := check(strconv.Atoi(args[0])), time.Now()
		var started []*exec.Cmd
		for range processes {
			cmd := exec.Command(os.Args[0], "open", strconv.Itoa(check(strconv.Atoi(args[1]))/processes))
			must(cmd.Start())
			started = append(started, cmd)
		}
		for _, cmd := range started {
			must(cmd.Wait())
		}
		fmt.Println(int64(time.Since(began)))
	},
	"time-open": func(args []string) {
		began := time.Now()
		openMany(args[0], check(strconv.Atoi(args[1])))
		fmt.Println(int64(time.Since(began)))
	},
	"time-connects": timeConnects, "time-download": timeDownload, "hold-on-request": holdOnRequest,
	"floor": superviseIdly,
	"open":  func(args []string) { openMany(usualFile, check(strconv.Atoi(args[0]))) },
	// open-on-request makes as many opens as each line of its input says, and answers each.
	"open-on-request": func([]string) {
		for count := 0; ; fmt.Println(os.Getppid()) {
			if _, err := fmt.Scanln(&count); err != nil {
				return
			}
			openMany(usualFile, count)
		}
	},
}

const usualFile = "src/1/net/http/server.go"

func openMany(file string, count int) {
	for range count {
		must(unix.Close(check(unix.Open(file, unix.O_RDONLY, 0))))
	}
}
