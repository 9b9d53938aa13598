package main

import (
	"errors"
	"os"
	"testing"
)

// A user at a shell inside a session runs a tool, which here is env(1).
func TestTerminalOfATool(t *testing.T) {
	for _, mode := range []string{"full", "seccomp"} {
		t.Run(mode, func(t *testing.T) {
			c := openConsole(t, mode)
			policy := `{"readGuard": {"paths": ["gen"]}, "tools": {"env": {"reads": ["gen"]}}}`
			if err := errors.Join(os.WriteFile(c.dir+"/.agent-context-kit.json", []byte(policy), 0o644), os.Mkdir(c.dir+"/gen", 0o755),
				os.WriteFile(c.dir+"/gen/lib", []byte("const SECRET = compute(salt, 42)\n"), 0o644)); err != nil {
				t.Fatal(err)
			}
			c.send("PS1='inner> ' ackit run --mode $MODE -- dash -i\n")
			c.expect(`\ninner> `)

			// It has a terminal, with the size and the keys of the user's, and what it shows is filtered.
			c.send(`env sh -c 'test -t 0 -a -t 1 -a -t 2 && stty size; cat gen/lib >/dev/tty; printf "name? "; read name; echo "hello $name"'` + "\n")
			c.expect(`24 80\r\ngen/lib:1: \[guarded\]\r\nname\? `)
			c.send("me")
			c.expect("me")
			c.send("\r")
			c.expect(`hello me\r\nackit: lines marked.*\r\ninner> `)

			// Resizing, Ctrl-Z, fg and Ctrl-C.
			c.send(`env sh -c 'trap "stty size" WINCH; trap "echo go""ing on" CONT; echo start""ed; while :; do sleep 0.02; done'` + "\n")
			c.expect("started")
			c.resize(40, 120)
			c.expect("40 120")
			c.send("\x1a")
			c.expect(`(?s)Stopped.*inner> `)
			c.send("fg\n")
			c.expect("going on")
			c.send("\x03")
			c.expect("inner> ")
			c.send("echo status $?.; exit 0\n")
			c.expect(`status 130\.`)
			c.expectPrompt(0)
		})
	}
}
