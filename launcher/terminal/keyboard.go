package terminal

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxLineBytes is far more than any command needs. A longer line is not one.
const maxLineBytes = 1024

// A Line is one that the user entered. A line that was cleared is reported as empty.
type Line struct {
	Text string
	// Exact is false if the cursor was moved, so that the program may have another text.
	Exact bool
}

// A Keyboard rebuilds lines from terminal input. It passes over the terminal's own reports,
// whose text a program in the sandbox can choose.
type Keyboard struct {
	line     []byte
	unsure   bool   // the cursor was moved, so the line may not be what the host has
	sequence []byte // an escape sequence that is under way
	pasting  bool
}

// Feed returns the lines that the keys complete.
func (k *Keyboard) Feed(keys []byte) (lines []Line) {
	// The Escape key comes alone, and a sequence in one piece.
	if len(keys) == 1 && keys[0] == escape && len(k.sequence) == 0 {
		return nil
	}
	for _, c := range keys {
		if len(k.sequence) > 0 || c == escape {
			if c = k.continueSequence(c); c == 0 {
				continue
			}
		}
		switch {
		case (c == '\r' || c == '\n') && !k.pasting:
			lines = append(lines, k.enter())
		case c == 0x7f || c == '\b':
			_, size := utf8.DecodeLastRune(k.line)
			k.line = k.line[:len(k.line)-size]
		case c == 'C'&0x1f || c == 'U'&0x1f:
			k.enter()
			lines = append(lines, Line{})
		case c == 'W'&0x1f:
			k.line = k.line[:bytes.LastIndexByte(bytes.TrimRight(k.line, " "), ' ')+1]
		case c < ' ' && c != '\t' && !k.pasting, len(k.line) >= maxLineBytes:
			k.unsure = true
		default:
			k.line = append(k.line, c)
		}
	}
	return lines
}

// continueSequence returns the key that a finished sequence stands for, or 0.
func (k *Keyboard) continueSequence(c byte) (key byte) {
	if len(k.sequence) < 32 {
		k.sequence = append(k.sequence, c)
	}
	if len(k.sequence) == 1 {
		return 0
	}
	switch kind := k.sequence[1]; {
	case strings.IndexByte("]P_^X", kind) >= 0: // a report: text up to ESC \, or for one kind BEL
		ended := k.sequence[len(k.sequence)-1] == '\\' && k.sequence[len(k.sequence)-2] == escape || kind == ']' && c == '\a'
		if k.sequence = append(k.sequence[:2], c); !ended {
			return 0
		}
	case kind == '[' && (len(k.sequence) == 2 || c < '@'), kind == 'O' && len(k.sequence) == 2:
		return 0
	case kind == '[':
		key = k.controlSequence(string(k.sequence[2:len(k.sequence)-1]), c)
	default: // a cursor key, or a key with Alt, such as the Enter that only breaks the line
		k.unsure = true
	}
	k.sequence = k.sequence[:0]
	return key
}

func (k *Keyboard) controlSequence(parameters string, final byte) (key byte) {
	switch {
	case final == '~' && (parameters == "200" || parameters == "201"):
		k.pasting = parameters == "200"
	case final == 'u' && !strings.HasPrefix(parameters, "?"):
		return k.kittyKey(parameters)
	case strings.IndexByte("ABCDFH~", final) >= 0 && !strings.HasSuffix(parameters, ":3"):
		k.unsure = true
	}
	return 0
}

// kittyKey decodes "code[:shifted];modifiers[:event]", the keyboard protocol that most agents turn on.
func (k *Keyboard) kittyKey(parameters string) byte {
	const shift, control, locks, release, firstSpecialKey = 1, 4, 64 | 128, "3", 57344
	fields := strings.Split(parameters+";", ";")
	plain, shifted, _ := strings.Cut(fields[0], ":")
	state, event, _ := strings.Cut(fields[1], ":")
	code, _ := strconv.Atoi(plain)
	modifiers, _ := strconv.Atoi(state)
	switch modifiers = max(modifiers-1, 0) &^ locks; {
	case event == release || code >= firstSpecialKey || code == escape:
		return 0
	case modifiers == 0 && code < utf8.RuneSelf:
		return byte(code)
	case modifiers == control && 'a' <= code && code <= 'z':
		return byte(code) & 0x1f
	case modifiers == shift && (shifted == "95" || shifted == "47"): // "_", and "/" on some layouts
		code, _ = strconv.Atoi(shifted)
		return byte(code)
	}
	return '?'
}

func (k *Keyboard) enter() Line {
	line := Line{Text: string(k.line), Exact: !k.unsure}
	k.line, k.unsure = k.line[:0], false
	return line
}
