package gitguard

import (
	"bytes"
	"strings"

	"ackit/launcher/control"
)

// onlyInside starts each command that a session leaves in a rebase's list. The shell runs the rest
// of the line in a session, and stops the rebase anywhere else.
const onlyInside = `exec : "${` + control.SessionVariable + `:?an ackit session added this step, which runs only in one}"; `

// confineCommands rewrites the "exec" lines of a rebase's list, except those that it already had.
func confineCommands(before, after []byte) []byte {
	known := map[string]int{}
	for line := range strings.Lines(string(before)) {
		known[execCommand(line)]++
	}
	var out bytes.Buffer
	for line := range strings.Lines(string(after)) {
		switch command := execCommand(line); {
		case command == "" || strings.HasPrefix("exec "+command, onlyInside):
			out.WriteString(line)
		case known[command] > 0:
			known[command]--
			out.WriteString(line)
		default:
			out.WriteString(onlyInside + command + "\n")
		}
	}
	return out.Bytes()
}

// execCommand returns the command of an "exec" line. It takes more for one than git does.
func execCommand(line string) string {
	line = strings.TrimRight(strings.TrimLeft(line, " \t"), "\r\n")
	for _, word := range []string{"exec", "x"} {
		if rest, found := strings.CutPrefix(line, word); found {
			return strings.TrimLeft(rest, " \t")
		}
	}
	return ""
}
