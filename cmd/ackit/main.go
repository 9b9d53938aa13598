// Command ackit runs a coding agent so that it cannot read guarded paths or
// write outside the write roots.
package main

import (
	"os"

	"ackit/launcher/terminal"
	"ackit/sandbox"
)

func main() {
	sandbox.RunStage()
	terminal.RunStage()
	os.Exit(execute(os.Args[1:]))
}
