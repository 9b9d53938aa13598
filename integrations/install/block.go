package install

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"ackit/integrations/install/internal/settings"
)

// One host drops a file whose HTML comments hold words such as "ignore" or "system", so the
// markers say nothing but their name and the text's revision.
const (
	beginMarker = "<!-- ackit:begin"
	endMarker   = "<!-- ackit:end -->"
)

// A block is text of ackit's between two marker lines, in a Markdown file of the user's.
type block struct {
	content string // markers included
	// card makes a file without markers one that the user has taken over.
	card bool
}

// A span is a block's place in a text, from its first marker to the end of its last.
type span struct {
	start, end int
	revision   int
}

// findBlock returns nil if there is none. Markers count only as whole lines outside code blocks.
// fenced reports that the text ends inside a code block.
func findBlock(text string) (found *span, fenced bool, err error) {
	var fence string
	at, number := 0, 0
	for raw := range strings.Lines(text) {
		start, line := at, strings.TrimRight(raw, " \t\r\n")
		at, number = at+len(raw), number+1
		stamp, begins := strings.CutPrefix(line, beginMarker)
		switch bare := strings.TrimLeft(line, " \t"); {
		case fence != "":
			if strings.HasPrefix(bare, fence) && strings.Trim(bare, fence[:1]) == "" {
				fence = ""
			}
		case strings.HasPrefix(bare, "~~~"), strings.HasPrefix(bare, "```") && !strings.Contains(strings.TrimLeft(bare, "`"), "`"):
			fence = bare[:len(bare)-len(strings.TrimLeft(bare, bare[:1]))]
		case begins && found == nil:
			found = &span{start: start}
			found.revision, _ = strconv.Atoi(strings.Trim(stamp, " v->")) // without a stamp, it is the oldest
		case line == endMarker && found != nil && found.end == 0:
			found.end = start + len(strings.TrimRight(raw, "\r\n"))
		case begins || line == endMarker:
			return nil, false, fmt.Errorf("line %d: this marker is out of place; keep one %s --> line and one %s line after it", number, beginMarker, endMarker)
		}
	}
	if found != nil && found.end == 0 {
		return nil, false, fmt.Errorf("line %d: this block has no end; add the line %s", strings.Count(text[:found.start], "\n")+1, endMarker)
	}
	return found, fence != "", nil
}

func (block) present(text string, _ *entry) bool {
	found, _, err := findBlock(text)
	return found != nil || err != nil
}

func (b block) put(text string, _ *entry) (string, error) {
	found, fenced, err := findBlock(text)
	if err != nil {
		return "", err
	}
	ours, _, _ := findBlock(b.content)
	newline := settings.LineEnding(text)
	content := strings.ReplaceAll(strings.TrimSuffix(b.content, "\n"), "\n", newline)
	switch {
	case found != nil && found.revision > ours.revision:
		return "", keptError("a newer ackit wrote its block")
	case found != nil && digest(text[found.start:found.end]) == digest(content):
		return text, nil
	case found != nil:
		return text[:found.start] + content + text[found.end:], nil
	case text == "":
		return content + newline, nil
	case b.card:
		return "", keptError("its markers have been removed; delete the file to get a new card")
	case fenced:
		return "", errors.New("it ends inside a code block; close that with a fence")
	case strings.HasSuffix(text, "\n"):
		return text + newline + content + newline, nil
	}
	return text + newline + newline + content, nil
}

// take removes the block with its own line ending, and the blank line that put added.
func (block) take(text string, _ *entry) (string, error) {
	found, _, err := findBlock(text)
	if found == nil {
		return text, err
	}
	newline := settings.LineEnding(text[found.start:])
	before, after := text[:found.start], text[found.end:]
	if after == "" {
		return strings.TrimSuffix(strings.TrimSuffix(before, newline), newline), nil
	}
	_, after, _ = strings.Cut(after, "\n")
	if strings.HasSuffix(before, "\n"+newline) && (after == "" || strings.HasPrefix(after, newline)) {
		before = strings.TrimSuffix(before, newline)
	}
	return before + after, nil
}
