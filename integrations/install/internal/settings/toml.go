package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// tomlSyntax edits top-level arrays of tables, written as [[name]] or inline. It sees every other
// table as one object under its dotted name.
type tomlSyntax struct{}

func (tomlSyntax) parse(text string) (*node, error) {
	if err := toml.Unmarshal([]byte(text), new(map[string]any)); err != nil {
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := decodeErr.Position()
			cause = fmt.Sprintf("line %d, column %d: %s", line, column, cause)
		}
		return nil, fmt.Errorf("not valid TOML: %s", cause)
	}
	root := &node{kind: object}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	for table := root; parser.NextExpression(); {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			member := tomlMember(text, expression)
			table.children, table.end = append(table.children, member), lineEnd(text, member.end)
			continue
		}
		key, start, end := tomlKey(expression)
		table = &node{kind: object, key: key, start: lineStart(text, start), end: lineEnd(text, end)}
		if expression.Kind == unstable.Table {
			root.children = append(root.children, table)
			continue
		}
		if !slices.ContainsFunc(root.members(key), func(n *node) bool { return n.kind == list }) {
			root.children = append(root.children, &node{kind: list, key: key})
		}
		tables := root.members(key)
		tables[len(tables)-1].children = append(tables[len(tables)-1].children, table)
	}
	return root, parser.Error()
}

func tomlKey(n *unstable.Node) (key string, start, end int) {
	var parts []string
	for keys := n.Key(); keys.Next(); {
		part := keys.Node()
		if parts == nil {
			start = int(part.Raw.Offset)
		}
		parts, end = append(parts, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return strings.Join(parts, "."), start, end
}

func tomlMember(text string, keyValue *unstable.Node) *node {
	key, start, keyEnd := tomlKey(keyValue)
	n := &node{kind: scalar, key: key, start: start, end: int(keyValue.Raw.Offset + keyValue.Raw.Length)}
	n.open = skipComments(text, skipComments(text, keyEnd)+len("="))
	n.value = text[n.open:n.end]
	switch value := keyValue.Value(); value.Kind {
	case unstable.String:
		n.value, n.isString = string(value.Data), true
	case unstable.InlineTable:
		n.kind, n.flow, n.children = object, true, tomlInlineTable(text, value).children
	case unstable.Array:
		var tables []*node
		for elements := value.Children(); elements.Next(); {
			if elements.Node().Kind != unstable.InlineTable {
				return n
			}
			tables = append(tables, tomlInlineTable(text, elements.Node()))
		}
		n.kind, n.flow, n.children = list, true, tables
	}
	return n
}

func tomlInlineTable(text string, table *unstable.Node) *node {
	n := &node{kind: object, flow: true, start: int(table.Raw.Offset), open: int(table.Raw.Offset)}
	at := n.open + 1
	for members := table.Children(); members.Next(); {
		member := tomlMember(text, members.Node())
		n.children, at = append(n.children, member), member.end
	}
	if at = skipComments(text, at); text[at] == ',' {
		at = skipComments(text, at+1)
	}
	n.end = at + 1
	return n
}

func (tomlSyntax) insert(text string, root, parent, child *node) (result, empty string, err error) {
	switch {
	case parent.kind == list && parent.flow: // appending [[name]] after name = [] would be invalid
		result, empty = insertFlow(text, parent, "  ", func(string) string { return "{ " + renderTOML(child, ", ") + " }" })
		return result, empty, nil
	case parent.kind == list:
		return appendTable(text, parent.key, child), "", nil
	case parent == root && child.kind == list:
		for _, table := range child.children {
			text = appendTable(text, child.key, table)
		}
		return text, "", nil
	}
	return "", "", errors.New("can't be added to")
}

func appendTable(text, name string, table *node) string {
	newline := LineEnding(text)
	if text != "" {
		text += newline
	}
	return text + "[[" + name + "]]" + newline + renderTOML(table, newline) + newline
}

func renderTOML(table *node, separator string) string {
	members := make([]string, len(table.children))
	for i, member := range table.children {
		members[i] = member.key + " = " + member.literal()
	}
	return strings.Join(members, separator)
}

func (s tomlSyntax) remove(text string, parent *node, index int, empty string) string {
	child := parent.children[index]
	switch {
	case parent.flow:
		return removeFlow(text, parent, index, empty)
	case child.kind == list && !child.flow:
		for i := range slices.Backward(child.children) {
			text = s.remove(text, child, i, "")
		}
		return text
	}
	before := text[:lineStart(text, child.start)]
	if blank := LineEnding(text); strings.HasSuffix(before, "\n"+blank) || before == blank {
		before = strings.TrimSuffix(before, blank)
	}
	return before + text[lineEnd(text, child.end-1):]
}

// TOMLValue finds a key, by its dotted name, however its tables are written. It returns the
// value's text and the offset at which the last part of the key is spelt.
func TOMLValue(text, name string) (value string, keyAt int, err error) {
	root, err := tomlSyntax{}.parse(text + "\n")
	if err != nil {
		return "", 0, err
	}
	var find func(n *node, name string) *node
	find = func(n *node, name string) *node {
		for _, member := range n.children {
			if member.key == name && member.kind == scalar {
				return member
			}
			if rest, ok := strings.CutPrefix(name, member.key+"."); ok && member.kind == object {
				return find(member, rest)
			}
		}
		return nil
	}
	member := find(root, name)
	if member == nil {
		return "", 0, nil
	}
	return member.literal(), strings.LastIndex(text[:member.open], name[strings.LastIndex(name, ".")+1:]), nil
}
