package guard

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"ackit/guard/jsonc"
)

func readSchema(t *testing.T) (schema *jsonschema.Schema) {
	content, err := os.ReadFile("../docs/policy.schema.json")
	if err == nil {
		err = json.Unmarshal(content, &schema)
	}
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// A schemaWalk puts values at each place that the schema describes, and asks the decoder about them.
type schemaWalk struct {
	*testing.T
	root *jsonschema.Schema
}

// decode puts value in the place of "@".
func (schemaWalk) decode(place, value string) error {
	_, err := parseDocument("policy", []byte(strings.Replace(place, "@", value, 1)))
	return err
}

// expectChoices compares with those that the decoder lists when it meets a word like none of them.
func (w schemaWalk) expectChoices(place, value string, want []string) {
	_, list, _ := strings.Cut(fmt.Sprint(w.decode(place, value)), "use one of ")
	got := strings.Split(strings.ReplaceAll(list, `"`, ""), ", ")
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		w.Errorf("%s: the decoder takes %v, and the schema %v", place, got, want)
	}
}

// companions returns the members that the decoder needs in an object, beside the one that is tried.
func (w schemaWalk) companions(s *jsonschema.Schema) map[string]string {
	switch {
	case s.Properties["from"] != nil:
		return map[string]string{"from": `{"env": "x"}`, "env": `"x"`, "hosts": `["x"]`}
	case s.MaxProperties != nil:
		return nil
	case slices.Contains(s.Required, "reads"):
		return map[string]string{"reads": "[]"}
	case s.Properties["executable"] != nil:
		return map[string]string{"executable": `"x"`}
	case s.Properties["command"] != nil:
		return map[string]string{"command": `"x"`}
	}
	return nil
}

func (w schemaWalk) visit(s *jsonschema.Schema, place string, entered []string) {
	const nonsense = `"0000000000000000000000000000"`
	within := func(around string) string { return strings.Replace(place, "@", around, 1) }
	accepts := map[string]bool{}
	switch {
	case slices.Contains(entered, s.Ref):
	case s.Ref == "#":
		w.visit(w.root, place, append(entered, s.Ref))
	case s.Ref != "":
		w.visit(w.root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")], place, append(entered, s.Ref))
	case s.Enum != nil:
		w.expectChoices(place, nonsense, strings.Fields(strings.Trim(fmt.Sprint(s.Enum), "[]")))
	case s.Properties != nil:
		w.expectChoices(place, "{"+nonsense+": 1}", slices.Collect(maps.Keys(s.Properties)))
		for key, property := range s.Properties {
			members := []string{fmt.Sprintf("%q: @", key)}
			for name, value := range w.companions(s) {
				if name != key {
					members = append(members, fmt.Sprintf("%q: %s", name, value))
				}
			}
			w.visit(property, within("{"+strings.Join(members, ", ")+"}"), entered)
		}
	case s.Type == "object":
		w.visit(s.AdditionalProperties, within(`{"name": @}`), entered)
	case s.Type == "array":
		w.visit(s.Items, within("[@]"), entered)
	case s.Type == "integer":
		least, most := int(*s.Minimum), int(*s.Maximum)
		accepts = map[string]bool{fmt.Sprint(least - 1): false, fmt.Sprint(least): true, fmt.Sprint(most): true, fmt.Sprint(most + 1): false}
	default:
		accepts = map[string]bool{`"x"`: s.Type == "string", "true": s.Type == "boolean", "1": false}
	}
	for value, want := range accepts {
		if err := w.decode(place, value); (err == nil) != want {
			w.Errorf("%s with %s: the decoder says %v", place, value, err)
		}
	}
}

func TestSchemaMatchesTheDecoder(t *testing.T) {
	schema := readSchema(t)
	schemaWalk{t, schema}.visit(schema, "@", nil)
}

func TestExamplesInTheDocsAreValid(t *testing.T) {
	schema, err := readSchema(t).Resolve(nil)
	f := newFixture(t, nil)
	f.must(err)
	for _, page := range []string{"policy.md", "hooks.md", "tasks.md"} {
		text, err := os.ReadFile("../docs/" + page)
		f.must(err)
		examples := regexp.MustCompile("(?s)```jsonc\n(.*?)```").FindAllSubmatch(text, -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", page)
		}
		for _, example := range examples {
			f.write(files{usersFile: string(example[1])})
			f.load(Options{})
			var instance any
			plain, _ := jsonc.Standardize(example[1])
			f.must(json.Unmarshal(plain, &instance))
			f.must(schema.Validate(instance))
		}
	}
}
