package mask

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/joho/godotenv"
	"github.com/magiconair/properties"
	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"gopkg.in/ini.v1"
)

// A codec is another program's writer and reader of a format.
type codec struct {
	path, comment string
	encode        func(map[string]string) ([]byte, error)
	decode        func([]byte) (map[string]string, error)
}

func marshalling(path, comment string, marshal func(any) ([]byte, error), unmarshal func([]byte, any) error) codec {
	return codec{
		path, comment,
		func(values map[string]string) ([]byte, error) {
			return marshal(map[string][]map[string]string{"outer": {values}})
		},
		func(text []byte) (map[string]string, error) {
			var file map[string][]map[string]string
			if err := unmarshal(text, &file); err != nil {
				return nil, err
			}
			return file["outer"][0], nil
		},
	}
}

type xmlFile struct {
	Entries []xmlEntry `xml:",any"`
}

type xmlEntry struct {
	XMLName xml.Name
	Text    string `xml:",chardata"`
	Copy    string `xml:"copy,attr"`
}

func codecs() []codec {
	return []codec{
		marshalling("a.json", "// %s\n", json.Marshal, json.Unmarshal),
		marshalling("a.yaml", "# %s\n", yaml.Marshal, yaml.Unmarshal),
		marshalling("a.toml", "# %s\n", toml.Marshal, toml.Unmarshal),
		{".env", "# %s\n", func(values map[string]string) ([]byte, error) {
			text, err := godotenv.Marshal(values)
			return []byte(text), err
		}, godotenv.UnmarshalBytes},
		{"a.ini", "; %s\n", func(values map[string]string) ([]byte, error) {
			text := "[outer]\n"
			for name, value := range values {
				text += name + " = " + strings.ReplaceAll(value, "\n", "\n  ") + "\n"
			}
			return []byte(text), nil
		}, func(text []byte) (map[string]string, error) {
			file, err := ini.LoadSources(ini.LoadOptions{AllowPythonMultilineValues: true}, text)
			if err != nil {
				return nil, err
			}
			return file.Section("outer").KeysHash(), nil
		}},
		{"a.properties", "# %s\n", func(values map[string]string) ([]byte, error) {
			var text bytes.Buffer
			file := properties.NewProperties()
			file.DisableExpansion = true
			for name, value := range values {
				file.MustSet(name, value)
			}
			_, err := file.Write(&text, properties.UTF8)
			return text.Bytes(), err
		}, func(text []byte) (map[string]string, error) {
			file, err := properties.Load(text, properties.UTF8)
			if err != nil {
				return nil, err
			}
			return file.Map(), nil
		}},
		{"a.xml", "<!-- %s -->", func(values map[string]string) ([]byte, error) {
			var file xmlFile
			for name, value := range values {
				file.Entries = append(file.Entries, xmlEntry{xml.Name{Local: name}, value, value})
			}
			return xml.Marshal(file)
		}, func(text []byte) (map[string]string, error) {
			var file xmlFile
			err := xml.Unmarshal(text, &file)
			values := map[string]string{}
			for _, entry := range file.Entries {
				values[entry.XMLName.Local] = entry.Text
			}
			return values, err
		}},
	}
}

// Each secret is made of words that no format escapes, between characters that some format does.
func TestNoSecretSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for round := range 400 {
		settings := round%2 == 1
		var words []string
		word := func() string {
			words = append(words, fmt.Sprintf("Z%dq", 1000+random.IntN(1e6)))
			return words[len(words)-1]
		}
		values := map[string]string{"PORT": "8080"}
		for i := range 1 + random.IntN(6) {
			name, value := pick("password", "apiKey", "NPM_TOKEN", "_auth"), word()
			for range random.IntN(4) {
				value += pick(" ", "\n", "#", " #", " ;", "=", ": ", `"`, "'", "`", `\`, "$", "${", "<", "&", "]]>", "é", "@", "/", ",", "\t") + word()
			}
			switch random.IntN(4) {
			case 0:
				name, value = "mirror", "https://"+word()+":"+word()+pick("", "@x", "/x", "#x")+"@example.com/a?token="+word()
			case 1:
				if !settings {
					name, value = "name", pick("", "https://", "redis://localhost/", "file:")+value
				}
			}
			values[fmt.Sprint(name, i)] = value
		}
		comment := word()
		for _, c := range codecs() {
			content, err := c.encode(values)
			if err != nil {
				t.Fatal(err)
			}
			content = append(fmt.Appendf(nil, c.comment, comment), content...)
			masked, err := Apply(c.path, content, Options{Settings: settings})
			if err != nil {
				t.Fatalf("%s: %v\n%s", c.path, err, content)
			}
			for _, secret := range words {
				if bytes.Contains(masked, []byte(secret)) {
					t.Fatalf("%s survived in\n%s\nfrom\n%s", secret, masked, content)
				}
			}
			if !bytes.Contains(content, []byte(comment)) {
				t.Fatalf("the control lacks %s:\n%s", comment, content)
			}
			got, err := c.decode(masked)
			if err != nil || got["PORT"] != "8080" || !slices.Equal(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(values))) {
				t.Fatalf("%s: got %q, %v from\n%s\nwhich masks\n%s", c.path, got, err, masked, content)
			}
		}
	}
}

// FuzzRewrite checks each format with every value replaced: the result parses, and has no other value.
func FuzzRewrite(f *testing.F) {
	paths := []string{".env", "a.ini", "a.xml", "a.toml", "a.properties", "a.json"}
	for i, seed := range []string{
		"export A=\"b\\\"\nc\" # d\nE='f'\nG=h #i\n", "[a]\nb = 'c' ; d\n  e\nf: g\n//h/:_i=j\n", `<a b="c">d<!--e--><f/></a>`,
		"[a]\nb = ['c', {d = \"e\"}]\n", "a b\\\n c\n", `{"a": ["b"] /* c */}`,
	} {
		f.Add(uint8(i), seed)
	}
	f.Fuzz(func(t *testing.T, format uint8, content string) {
		path := paths[int(format)%len(paths)]
		if _, err := Apply(path, []byte(content), Options{Settings: true}); err != nil {
			return
		}
		replaced, err := rewrite(path, []byte(content), func(field) string { return "0" })
		if err != nil {
			t.Fatal(err)
		}
		_, err = rewrite(path, replaced, func(f field) string {
			if f.value != "0" && f.value != "0.0" {
				t.Errorf("%q is left in %q", f.value, replaced)
			}
			return f.value
		})
		if err != nil {
			t.Errorf("%v: %q", err, replaced)
		}
	})
}
