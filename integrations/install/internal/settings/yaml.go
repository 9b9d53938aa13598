package settings

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlSyntax edits block mappings and sequences, a whole line at a time.
type yamlSyntax struct{}

func (yamlSyntax) parse(text string) (*node, error) {
	if strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), "\r\u0085\u2028\u2029") {
		return nil, errors.New("it has line breaks other than LF and CRLF")
	}
	var document yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return &node{kind: null, end: len(text)}, nil
	} else if err != nil {
		return nil, fmt.Errorf("not valid YAML: %s", strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New("it holds more than one YAML document")
	}
	lines := yamlLines{text: text, starts: []int{0}}
	for at := 0; at < len(text); lines.starts = append(lines.starts, at) {
		at = lineEnd(text, at)
	}
	root := lines.node(document.Content[0], 0, len(text))
	if len(root.children) == 0 && !root.flow {
		root.end = len(text)
	}
	return root, nil
}

type yamlLines struct {
	text   string
	starts []int
}

func (l yamlLines) startOf(value *yaml.Node) int { return l.starts[min(value.Line, len(l.starts))-1] }

// node converts a value whose entry lies in text[start:limit], followed perhaps by comments.
func (l yamlLines) node(value *yaml.Node, start, limit int) *node {
	n := &node{start: start, end: limit, flow: value.Style&yaml.FlowStyle != 0, open: l.startOf(value)}
	for n.end > start {
		previous := lineStart(l.text, n.end-1)
		if line := strings.TrimSpace(l.text[previous:n.end]); line != "" && line[0] != '#' && line != "..." {
			break
		}
		n.end = previous
	}
	n.indent = len(indentAt(l.text, start))
	switch {
	case value.Kind == yaml.MappingNode:
		n.kind = object
	case value.Kind == yaml.SequenceNode:
		n.kind = list
	case value.Tag == "!!null":
		n.kind, n.flow = null, value.Value != ""
		return n
	default:
		n.kind, n.value, n.isString = scalar, value.Value, value.Tag == "!!str"
		return n
	}
	limit = n.end
	for i := len(value.Content) - 1; i >= 0; i-- {
		var child *node
		if n.kind == list {
			child = l.node(value.Content[i], l.dashBefore(value.Content[i], start), limit)
			n.childIndent = child.indent
		} else {
			i--
			key := value.Content[i]
			child = l.node(value.Content[i+1], l.startOf(key), limit)
			child.key, n.childIndent = key.Value, key.Column-1
			child.colon = child.start + strings.IndexByte(l.text[child.start:], ':') + 1
		}
		n.children, limit = append(n.children, child), child.start
	}
	slices.Reverse(n.children)
	return n
}

// dashBefore returns the start of the line whose dash opens a sequence's item.
func (l yamlLines) dashBefore(item *yaml.Node, floor int) int {
	at := l.startOf(item)
	for at > floor && !strings.HasPrefix(strings.TrimLeft(l.text[at:], " "), "-") {
		at = lineStart(l.text, at-1)
	}
	return at
}

func (yamlSyntax) insert(text string, root, parent, child *node) (result, empty string, err error) {
	lines := func(indent int) string {
		return strings.Join(renderYAML(child, parent.kind, strings.Repeat(" ", indent)), LineEnding(text)) + LineEnding(text)
	}
	switch {
	case len(parent.members("<<")) > 0:
		return "", "", errors.New("is merged from another with <<; write its keys out")
	case len(parent.children) > 0 && parent.flow:
		return "", "", errors.New("is written in brackets; write it with one entry a line")
	case len(parent.children) > 0:
		return text[:parent.end] + lines(parent.childIndent) + text[parent.end:], "", nil
	case parent == root && !parent.flow:
		return text + lines(0), "", nil
	case parent == root:
		end := lineEnd(text, parent.open)
		return text[:parent.open] + lines(0) + text[end:], text[parent.open:end], nil
	}
	line, _, _ := strings.Cut(text[parent.colon:lineEnd(text, parent.colon)], " #")
	empty = strings.TrimRight(line, whitespace)
	return text[:parent.colon] + text[parent.colon+len(empty):parent.end] + lines(parent.indent+2) + text[parent.end:], empty, nil
}

func (yamlSyntax) remove(text string, parent *node, index int, empty string) string {
	child := parent.children[index]
	switch {
	case parent.flow:
		return text // refused by the check that follows
	case len(parent.children) > 1:
		return text[:child.start] + text[child.end:]
	case parent.colon == 0:
		return text[:child.start] + empty + text[child.end:]
	}
	return text[:parent.colon] + empty + text[parent.colon:child.start] + text[child.end:]
}

func renderYAML(n *node, in kind, indent string) (lines []string) {
	head := indent + "-"
	if in == object {
		head = indent + n.key + ":"
	}
	if len(n.children) == 0 {
		return []string{head + " " + renderJSON(n, false, "", "")}
	}
	for _, child := range n.children {
		lines = append(lines, renderYAML(child, n.kind, indent+"  ")...)
	}
	if in == list {
		lines[0] = head + lines[0][len(head):]
		return lines
	}
	return append([]string{head}, lines...)
}
