package settings

import "strings"

// Splices between brackets, for JSON and for TOML's inline arrays.

const whitespace = " \t\r\n"

// LineEnding returns the ending of the first line, or "\n".
func LineEnding(text string) string {
	if line, _, found := strings.Cut(text, "\n"); found && strings.HasSuffix(line, "\r") {
		return "\r\n"
	}
	return "\n"
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd returns where the line that holds at has ended, newline included.
func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

func indentAt(text string, at int) string {
	line := text[lineStart(text, at):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// skipComments returns the offset of the next token, in text that is known to be valid.
func skipComments(text string, at int) int {
	for {
		at = len(text) - len(strings.TrimLeft(text[at:], whitespace))
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "#"):
			at = lineEnd(text, at)
		case strings.HasPrefix(rest, "/*"):
			at += 2 + strings.Index(rest[2:], "*/") + 2
		default:
			return at
		}
	}
}

// commaAfter returns the offset of the comma that follows an entry, or -1.
func commaAfter(text string, entry *node) int {
	if at := skipComments(text, entry.end); text[at] == ',' {
		return at
	}
	return -1
}

// insertFlow appends an entry. render is given what starts each of its lines, or "" for one line.
func insertFlow(text string, parent *node, unit string, render func(newline string) string) (result, empty string) {
	written, outer := text[parent.open:parent.end], LineEnding(text)+indentAt(text, parent.open)
	if len(parent.children) == 0 && (written == "null" || strings.Trim(written[1:len(written)-1], whitespace) == "") {
		brackets := map[kind]string{list: "[]", object: "{}"}[parent.kind]
		return text[:parent.open] + brackets[:1] + outer + unit + render(outer+unit) + outer + brackets[1:] + text[parent.end:], written
	}
	at := len(strings.TrimRight(text[:parent.end-1], whitespace))
	newline, lastEnd, comma, trailingComma := outer+unit, at, "", ""
	if len(parent.children) > 0 {
		last := parent.children[len(parent.children)-1]
		if lineStart(text, last.start) > parent.open {
			newline = LineEnding(text) + indentAt(text, last.start)
		}
		if lastEnd, comma = last.end, ","; commaAfter(text, last) >= 0 {
			comma, trailingComma = "", ","
		}
	}
	entry := " " + render("")
	if strings.Contains(text[at:parent.end], "\n") {
		entry = newline + render(newline)
	}
	return text[:lastEnd] + comma + text[lastEnd:at] + entry + trailingComma + text[at:], ""
}

// removeFlow is the inverse of insertFlow.
func removeFlow(text string, parent *node, index int, empty string) string {
	entry := parent.children[index]
	before, after := text[:entry.start], text[entry.end:]
	if comma := commaAfter(text, entry); comma >= 0 {
		after = text[entry.end:comma] + text[comma+1:]
	} else if index > 0 {
		comma = commaAfter(text, parent.children[index-1])
		before = text[:comma] + text[comma+1:entry.start]
	}
	// The line break before the entry may end a comment, so it goes only if another follows.
	trimmed := strings.TrimRight(before, whitespace)
	if !strings.Contains(before[len(trimmed):], "\n") || strings.HasPrefix(strings.TrimLeft(after, " \t\r"), "\n") {
		before = trimmed
	}
	rest := text[parent.end:]
	result := before + after
	if inside := result[parent.open+1 : len(result)-len(rest)-1]; empty != "" && strings.Trim(inside, whitespace) == "" {
		return text[:parent.open] + empty + rest
	}
	return result
}
