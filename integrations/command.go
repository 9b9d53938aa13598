package integrations

import "strings"

// WiredFlag tells `ackit hook` that a launch registered it, and not `ackit install`.
const WiredFlag = "--wired"

// HookCommand is the shell command that this launch registers for one of the host's events.
func (l *Launch) HookCommand(event string) string {
	return shellWords(l.Ackit, "hook", l.Host.Name, event, WiredFlag)
}

// InstalledCommand returns the command that `ackit install` registers for each of a host's events.
func InstalledCommand(ackit, host string) func(event string) string {
	return func(event string) string { return shellWords(ackit, "hook", host, event) }
}

// shellWords joins words so that a POSIX shell splits them again.
func shellWords(words ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:+,@"
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = word
		if word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
