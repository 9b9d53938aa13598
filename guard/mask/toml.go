package mask

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
)

// A tomlWriter writes the parser's nodes back in their order, which the library's encoder would lose.
type tomlWriter struct {
	unstable.Parser
	out   bytes.Buffer
	visit visitor
}

func rewriteTOML(text []byte, visit visitor) ([]byte, error) {
	w := &tomlWriter{visit: visit}
	w.Reset(text)
	table := new(key)
	for w.NextExpression() {
		switch node := w.Expression(); node.Kind {
		case unstable.Table:
			table = w.header("[", node, "]")
		case unstable.ArrayTable:
			table = w.header("[[", node, "]]")
		default:
			w.node(node, table)
		}
		w.out.WriteByte('\n')
	}
	if fault, ok := errors.AsType[*unstable.ParserError](w.Error()); ok && len(fault.Highlight) > 0 {
		return nil, fmt.Errorf("line %d is not valid TOML", w.Shape(w.Range(fault.Highlight)).Start.Line)
	}
	if err := w.Error(); err != nil {
		return nil, invalid("TOML", err)
	}
	return w.out.Bytes(), nil
}

func (w *tomlWriter) header(open string, node *unstable.Node, end string) *key {
	w.out.WriteString(open)
	defer w.out.WriteString(end)
	return w.key(node, new(key))
}

func (w *tomlWriter) key(node *unstable.Node, k *key) *key {
	for parts := node.Key(); parts.Next(); {
		k = k.child(string(parts.Node().Data))
		w.out.Write(w.Raw(parts.Node().Raw))
		if !parts.IsLast() {
			w.out.WriteByte('.')
		}
	}
	return k
}

func (w *tomlWriter) node(node *unstable.Node, k *key) {
	switch node.Kind {
	case unstable.KeyValue:
		k = w.key(node, k)
		w.out.WriteString(" = ")
		w.node(node.Value(), k)
	case unstable.Array:
		w.list("[", node, k, "]")
	case unstable.InlineTable:
		w.list("{", node, k, "}")
	default:
		w.scalar(node, k)
	}
}

func (w *tomlWriter) list(open string, node *unstable.Node, k *key, end string) {
	w.out.WriteString(open)
	for children := node.Children(); children.Next(); {
		w.node(children.Node(), k)
		if !children.IsLast() {
			w.out.WriteString(", ")
		}
	}
	w.out.WriteString(end)
}

func (w *tomlWriter) scalar(node *unstable.Node, k *key) {
	f := field{key: k, value: string(node.Data), numeric: node.Kind == unstable.Integer || node.Kind == unstable.Float}
	switch masked := w.visit(f); {
	case masked == f.value && node.Kind == unstable.String:
		w.out.Write(w.Raw(node.Raw))
	case masked == f.value || node.Kind == unstable.Integer:
		w.out.WriteString(masked)
	case node.Kind == unstable.Float:
		w.out.WriteString("0.0")
	default:
		w.out.Write(hujson.String(masked)) // TOML's strings have JSON's escapes
	}
}
