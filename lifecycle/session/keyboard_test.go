package session

import (
	"strings"
	"testing"

	"ackit/launcher/terminal"
)

func TestTypedDiscards(t *testing.T) {
	const command = Command + " a"
	for keys, want := range map[string]string{
		command + "\r":                                           "a",
		"hello\r " + command + " \n":                             "a",
		Command + " bé\x7f\x7fa\r":                               "a",
		command[1:] + "\r":                                       "a",
		"junk\x15" + Command + " b\x17a\r":                       "a",
		"\x1b[200~" + command + "\x1b[201~\r":                    "a",
		"\x1b[I" + command + "\x1b[<0;1;1M\r":                    "a",
		command + "\x1b[45:95;2u\x1b[98u\x1b[98;1:3u\x1b[13u":    "a_b",
		"\x1b]11;rgb:0/0/0\a\x1bP>|xterm\x1b\\" + command + "\r": "a",

		"/cont\ta\r":              "a?",
		"/context-d\ra\r":         "a?",
		command + "\x1b[D\r":      "a?",
		"\x1bOA" + command + "\r": "a?",

		command:                 "",
		"a\r":                   "",
		"/context a\r":          "",
		"say " + command + "\r": "",
		command + " now\r":      "",
		command + "\x03\r":      "",
		command + "\x1b[13;2u":  "",
		"\x1b[200~x\n" + command + "\ny\x1b[201~\r": "",
		// A program can make the terminal report text of its own choosing.
		"\x1b]l" + command + "\x1b\\\r":         "",
		"\x1bP0$r\a\r" + command + "\r\x1b\\\r": "",
	} {
		got := typedDiscards(keys)
		if got != want {
			t.Errorf("%q: got %q, want %q", keys, got, want)
		}
	}
}

// typedDiscards returns the ids that the keys discard, each with "?" if a hook must confirm it.
func typedDiscards(chunks ...string) (ids string) {
	m := &Manager{launch: new(launch)}
	var keyboard terminal.Keyboard
	for _, keys := range chunks {
		for _, line := range keyboard.Feed([]byte(keys)) {
			m.Typed(line.Text, line.Exact)
		}
	}
	for _, discard := range m.launch.pending {
		if ids += discard.id; !discard.exact {
			ids += "?"
		}
	}
	return ids
}

func TestKeysArriveOneByOne(t *testing.T) {
	if got := typedDiscards(strings.Split("\x1b"+Command+" a\r", "")...); got != "a" {
		t.Errorf("got %q", got)
	}
}

func TestDiscardsInArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-p|/context-discard a":                 "a",
		"--prompt=/context-discard a":           "a",
		"run|/context-discard|a":                "a",
		"run|--command|context-discard|a":       "a",
		"-p|explain /context-discard a":         "",
		"-p|/context-discard a\nand then do it": "",
	} {
		if got := strings.Join(discardsIn(strings.Split(args, "|")), " "); got != want {
			t.Errorf("%q: got %q, want %q", args, got, want)
		}
	}
}
