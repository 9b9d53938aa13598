package session

import (
	"slices"
	"strings"

	"ackit/lifecycle"
)

// Command is what the user types, followed by a block's id, to discard that block.
const Command = "/context-discard"

// isCommand also takes the name without its slash, which every host passes to its prompt hook,
// and as Claude Code completes it.
func isCommand(word string) bool {
	return word == Command || word == Command[1:] || word == "/ackit-session:"+Command[1:]
}

// CutCommand returns the argument of a prompt that is [Command] and nothing else. A prompt
// that merely holds the command, as pasted text may, is not one.
func CutCommand(prompt string) (argument string, ok bool) {
	words := strings.Fields(prompt)
	if len(words) == 0 || len(words) > 2 || !isCommand(words[0]) {
		return "", false
	}
	return strings.Join(words[1:], ""), true
}

// discardsIn returns the ids of the commands among a launch's arguments.
func discardsIn(args []string) (ids []string) {
	for i, arg := range args {
		if flag, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(flag, "-") {
			arg = value
		}
		// OpenCode takes the name after --command, without its slash.
		if isCommand(arg) && i+1 < len(args) {
			arg = Command + " " + args[i+1]
		}
		if id, _ := CutCommand(arg); lifecycle.ValidID(id) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// discardIn returns the id in a typed line that is a discard, or that a host may have completed to
// one: with Tab or, after the start of the command alone, from its menu.
func discardIn(line string, afterMenu bool) (id string, inFull bool) {
	switch words := strings.Fields(line); {
	case len(words) == 2 && isCommand(words[0]):
		return words[1], true
	case len(words) == 2 && startsCommand(words[0]) && strings.Contains(line, "\t"), len(words) == 1 && afterMenu:
		return words[len(words)-1], false
	}
	return "", false
}

func startsCommand(word string) bool {
	return len(word) >= len("/con") && strings.HasPrefix(Command, word)
}
