//go:build linux

// Command bench measures ackit beside native execution, bubblewrap and Anthropic's sandbox-runtime,
// and prints the tables of docs/performance.md. `make bench` runs it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"

	"ackit/internal/mocknet"
)

var (
	ackitFlag   = flag.String("ackit", "bin/ackit", "the binary to measure")
	runtimeFlag = flag.String("srt", "bin/peers/node_modules/.bin/srt", "sandbox-runtime's command")
	dirFlag     = flag.String("dir", "", "keep the workspaces here, and use them again")
	beforeFlag  = flag.String("before", "", "an earlier ackit, by its absolute path, for the network section to compare with")
	onlyFlag    = flag.String("only", "", "run only the sections that match")
)

var sections = []struct {
	name string
	run  func(*lab)
}{
	{"launch", launch}, {"search", search}, {"status", status}, {"history", history}, {"build", build},
	{"recording", recording}, {"hook", hook}, {"tool", tool}, {"scale", scale}, {"footprint", footprint}, {"network", network},
}

func main() {
	mocknet.RunStage()
	log.SetFlags(0)
	if len(os.Args) > 1 && inner[os.Args[1]] != nil {
		inner[os.Args[1]](os.Args[2:])
		return
	}
	flag.Parse()
	only := check(regexp.Compile(*onlyFlag))
	l := newLab()
	defer l.close()
	for _, section := range sections {
		if only.MatchString(section.name) {
			section.run(l)
		}
	}
}

// must panics, so that the workspaces are still removed.
func must(err error) {
	if err != nil {
		panic(fmt.Errorf("bench: %w", err))
	}
}

func check[T any](value T, err error) T {
	must(err)
	return value
}
