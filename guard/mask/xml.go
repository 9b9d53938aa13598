package mask

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"
)

var errXML = errors.New("it is not valid XML")

// An xmlWriter writes tokens back with their prefixes, which the library's encoder would rewrite.
type xmlWriter struct {
	out   bytes.Buffer
	visit visitor
	open  []xmlElement
	text  strings.Builder // comments and CDATA sections split one value into several tokens
	// unclosed is set while the last start tag lacks its ">".
	unclosed bool
}

type xmlElement struct {
	name xml.Name
	key  *key
}

func rewriteXML(text []byte, visit visitor) ([]byte, error) {
	w := &xmlWriter{visit: visit}
	decoder := xml.NewDecoder(bytes.NewReader(text))
	decoder.CharsetReader = toUTF8
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) && len(w.open) == 0 && w.out.Len() > 0 {
			return w.out.Bytes(), nil
		}
		if err != nil {
			return nil, invalid("XML", err)
		}
		if err := w.token(token); err != nil {
			return nil, err
		}
	}
}

// toUTF8 reads the encoding that a file declares. One with a byte-order mark is decoded already.
func toUTF8(declared string, text io.Reader) (io.Reader, error) {
	if slices.Contains([]string{"iso-8859-1", "latin1", "windows-1252", "cp1252"}, strings.ToLower(declared)) {
		return charmap.Windows1252.NewDecoder().Reader(text), nil
	}
	return text, nil
}

// token drops comments, declarations and processing instructions.
func (w *xmlWriter) token(token xml.Token) error {
	switch token := token.(type) {
	case xml.CharData:
		if len(w.open) > 0 {
			w.text.Write(token)
		} else if len(bytes.TrimSpace(token)) > 0 {
			return errXML
		}
	case xml.StartElement:
		if len(w.open) == maxDepth {
			return errTooDeep
		}
		w.flush()
		w.start(token)
	case xml.EndElement:
		if len(w.open) == 0 || w.open[len(w.open)-1].name != token.Name {
			return errXML
		}
		if w.unclosed && w.text.Len() == 0 {
			w.out.WriteString("/>")
			w.unclosed = false
		} else {
			w.flush()
			w.out.WriteString("</" + qualified(token.Name) + ">")
		}
		w.open = w.open[:len(w.open)-1]
	}
	return nil
}

func (w *xmlWriter) key() *key {
	if len(w.open) == 0 {
		return new(key)
	}
	return w.open[len(w.open)-1].key
}

func (w *xmlWriter) start(element xml.StartElement) {
	own := w.key().child(element.Name.Local)
	w.open = append(w.open, xmlElement{element.Name, own})
	// In <add key="Password" value="…"/>, one attribute is the key of the other.
	label := slices.IndexFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == "key" || a.Name.Local == "name" })
	if !slices.ContainsFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == "value" }) {
		label = -1
	}
	w.out.WriteString("<" + qualified(element.Name))
	for i, attribute := range element.Attr {
		name, value := attribute.Name, attribute.Value
		switch {
		case i == label || name.Space == "xmlns" || name.Space == "xsi" || name.Local == "xmlns":
		case label >= 0 && name.Local == "value":
			value = w.visit(field{key: own.child(element.Attr[label].Value), value: value})
		default:
			value = w.visit(field{key: own.child(name.Local), value: value})
		}
		w.out.WriteString(" " + qualified(name) + `="`)
		w.escape(value)
		w.out.WriteByte('"')
	}
	w.unclosed = true
}

// flush writes the text since the last tag.
func (w *xmlWriter) flush() {
	if w.unclosed {
		w.out.WriteByte('>')
		w.unclosed = false
	}
	text := w.text.String()
	w.text.Reset()
	if value := strings.TrimSpace(text); value != "" {
		w.escape(w.visit(field{key: w.key(), value: value}))
	} else {
		w.out.WriteString(text[max(0, strings.LastIndexByte(text, '\n')):])
	}
}

func (w *xmlWriter) escape(text string) {
	_ = xml.EscapeText(&w.out, []byte(text)) // a buffer takes everything
}

func qualified(name xml.Name) string {
	if name.Space == "" {
		return name.Local
	}
	return name.Space + ":" + name.Local
}
