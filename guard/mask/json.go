package mask

import (
	"bytes"

	"github.com/tailscale/hujson"

	"ackit/guard/jsonc"
)

func rewriteJSON(text []byte, visit visitor) ([]byte, error) {
	root, err := jsonc.Parse(text)
	if err != nil {
		return nil, invalid("JSON", err)
	}
	visitJSON(&root, new(key), visit)
	root.Standardize() // turns comments into spaces
	root.AfterExtra = nil
	var out bytes.Buffer
	for line := range bytes.Lines(root.Pack()) {
		if line = bytes.TrimRight(line, " \t\r\n"); len(line) > 0 {
			out.Write(line)
			out.WriteByte('\n')
		}
	}
	if !bytes.HasSuffix(text, []byte("\n")) {
		out.Truncate(out.Len() - 1)
	}
	return out.Bytes(), nil
}

func visitJSON(value *hujson.Value, k *key, visit visitor) {
	switch node := value.Value.(type) {
	case *hujson.Object:
		for i := range node.Members {
			member := &node.Members[i]
			visitJSON(&member.Value, k.child(member.Name.Value.(hujson.Literal).String()), visit)
		}
	case *hujson.Array:
		for i := range node.Elements {
			visitJSON(&node.Elements[i], k, visit)
		}
	case hujson.Literal:
		f := field{key: k, value: node.String(), numeric: node.Kind() == '0'}
		switch masked := visit(f); {
		case masked == f.value:
		case f.numeric:
			value.Value = hujson.Literal(masked)
		default:
			value.Value = hujson.String(masked)
		}
	}
}
