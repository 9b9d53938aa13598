package mask

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

func rewriteYAML(text []byte, visit visitor) ([]byte, error) {
	var out bytes.Buffer
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return out.Bytes(), nil
		case err != nil:
			return nil, invalid("YAML", err)
		case out.Len() > 0:
			out.WriteString("---\n")
		}
		if err := visitYAML(&document, new(key), visit, 0); err != nil {
			return nil, err
		}
		encoder := yaml.NewEncoder(&out)
		encoder.SetIndent(2)
		encoder.CompactSeqIndent()
		if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
			return nil, invalid("YAML", err)
		}
	}
}

func visitYAML(node *yaml.Node, k *key, visit visitor, depth int) error {
	if depth > maxDepth {
		return errTooDeep
	}
	dropComments(node)
	switch {
	case node.Kind == yaml.ScalarNode:
		visitScalar(node, k, visit)
	case node.Kind == yaml.AliasNode && node.Alias.Kind == yaml.ScalarNode && k.login:
		visitScalar(node.Alias, k, visit)
	}
	childKey := k
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if childKey = k.child(child.Value); child.Kind == yaml.ScalarNode {
				dropComments(child)
				continue
			}
		}
		if err := visitYAML(child, childKey, visit, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func dropComments(node *yaml.Node) {
	node.HeadComment, node.LineComment, node.FootComment = "", "", ""
}

func visitScalar(node *yaml.Node, k *key, visit visitor) {
	tag := node.ShortTag()
	if tag == "!!null" && node.Value == "~" {
		return
	}
	f := field{key: k, value: node.Value, numeric: tag == "!!int" || tag == "!!float"}
	if masked := visit(f); masked != f.value {
		node.Value = masked
		switch {
		case f.numeric:
			node.Tag, node.Style = "!!int", 0
		case strings.HasPrefix(tag, "!!"):
			node.Tag, node.Style = "!!str", node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle)
		}
	}
	// A block at the end of the file would take in the padding.
	if node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || strings.Contains(node.Value, "\n") {
		node.Style = yaml.DoubleQuotedStyle
	}
}
