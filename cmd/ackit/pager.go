package main

import (
	"cmp"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// errPagerClosed is what a write gives once the user has left the pager.
var errPagerClosed error = syscall.EPIPE

// withPager has print write through $PAGER, if out is a terminal and there is one.
func withPager(out printer, print func(printer)) error {
	command := os.Getenv("PAGER")
	if _, missing := exec.LookPath("less"); command == "" && missing == nil {
		command = "less"
	}
	if command == "" || !onTerminal(out.Writer) {
		print(out)
		return nil
	}
	pager := exec.Command("/bin/sh", "-c", command)
	pager.Stdout, pager.Stderr = out.Writer, os.Stderr
	pager.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "FRX")) // as git sets it
	input, err := pager.StdinPipe()
	if err != nil {
		return err
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt) // Ctrl-C is the pager's
	if err := pager.Start(); err != nil {
		return err
	}
	print(printer{input, out.colour})
	input.Close()
	return pager.Wait()
}
