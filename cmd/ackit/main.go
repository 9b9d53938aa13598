// Command ackit runs a coding agent so that it cannot read guarded paths or
// write outside the write roots.
package main

import (
	"os"

	"ackit/launcher"
	"ackit/launcher/terminal"
	"ackit/sandbox"
)

func main() {
	sandbox.RunStage()
	terminal.RunStage()
	launcher.RunShim()
	os.Exit(execute(os.Args[1:]))
}
