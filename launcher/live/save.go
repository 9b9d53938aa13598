package live

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/tailscale/hujson"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/guard/jsonc"
)

// Save adds allowances to the workspace's entry under "projects" in the user's own file. It only
// inserts text, so comments and layout stay. If validate then fails, the file is put back.
func Save(environ []string, policy *guard.Policy, allowances []guard.Allowance, validate func() error) error {
	const largest = 1 << 20
	path := guard.UserFile(environ)
	if path == "" {
		return errors.New("there is no home directory for your own policy; set HOME")
	}
	path = git.Resolve("/", path) // it may be a link into the user's dotfiles
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := fsutil.Lock(lock); err != nil {
		return err
	}
	before, err := fsutil.ReadFile(path, largest)
	restore := func() error { return renameio.WriteFile(path, before, 0o600) }
	if errors.Is(err, fs.ErrNotExist) {
		before, restore = []byte("{\n}\n"), func() error { return os.Remove(path) }
	} else if err != nil {
		return err
	}
	after, err := withAllowances(fsutil.Decode(before), policy, allowances)
	if err != nil {
		return fmt.Errorf("%s: %w", policy.Display(path), err)
	}
	if err := renameio.WriteFile(path, after, 0o600); err != nil {
		return err
	}
	if err := validate(); err != nil {
		return errors.Join(err, restore())
	}
	return nil
}

func withAllowances(text []byte, policy *guard.Policy, allowances []guard.Allowance) ([]byte, error) {
	root, err := jsonc.Parse(text)
	if err != nil {
		return nil, err
	}
	e := editor{newline: "\n", step: "  "}
	if bytes.Contains(text, []byte("\r\n")) {
		e.newline = "\r\n"
	}
	if bytes.Contains(text, []byte("\n\t")) {
		e.step = "\t"
	}
	for _, allowance := range allowances {
		keys := append([]string{"projects", projectKey(&root, policy)}, strings.Split(allowance.Kind.Key(), ".")...)
		entry := hujson.String(allowance.Entry)
		if port, err := strconv.Atoi(allowance.Entry); err == nil && allowance.Kind == guard.AllowancePort {
			entry = hujson.Int(int64(port))
		}
		if allowance.Kind == guard.AllowanceLogin {
			keys, entry = append(keys, allowance.Entry), nil
		}
		if err := e.add(&root, keys, entry, ""); err != nil {
			return nil, err
		}
	}
	return bytes.TrimSuffix(root.Pack(), []byte("\n")), nil // which Parse added
}

// projectKey finds the workspace's entry however the user spelled its path.
func projectKey(root *hujson.Value, policy *guard.Policy) string {
	if projects := root.Find("/projects"); projects != nil && projects.Value.Kind() == '{' {
		for _, member := range projects.Value.(*hujson.Object).Members {
			key := member.Name.Value.(hujson.Literal).String()
			path := key
			if rest, found := strings.CutPrefix(key, "~/"); found {
				path = filepath.Join(policy.Home, rest)
			}
			if git.Resolve("/", path) == policy.Workspace {
				return key
			}
		}
	}
	return policy.Workspace
}

// An editor inserts into a syntax tree in the file's own style.
type editor struct{ newline, step string }

// add puts entry in the list at keys, and makes what is missing. With no entry, keys lead to an object.
// indent is that of value's own line.
func (e editor) add(value *hujson.Value, keys []string, entry hujson.Literal, indent string) error {
	if list, isList := value.Value.(*hujson.Array); isList && len(keys) == 0 && entry != nil {
		e.addElement(list, entry, indent)
		return nil
	}
	object, isObject := value.Value.(*hujson.Object)
	if isObject && len(keys) == 0 && entry == nil {
		return nil
	}
	if !isObject || len(keys) == 0 {
		return errors.New("a value has the wrong type")
	}
	inner := indent + e.step
	for i, member := range object.Members {
		inner = indentOf(member.Name.BeforeExtra, inner)
		if member.Name.Value.(hujson.Literal).String() == keys[0] {
			return e.add(&object.Members[i].Value, keys[1:], entry, inner)
		}
	}
	member := hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: e.openLine(&object.AfterExtra, inner, indent), Value: hujson.String(keys[0])},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: new(hujson.Object)},
	}
	if len(keys) == 1 && entry != nil {
		member.Value.Value = new(hujson.Array)
	}
	err := e.add(&member.Value, keys[1:], entry, inner)
	object.Members = append(object.Members, member)
	return err
}

func (e editor) addElement(list *hujson.Array, entry hujson.Literal, indent string) {
	element, inner := hujson.Value{Value: entry}, indent+e.step
	for _, existing := range list.Elements {
		if literal, ok := existing.Value.(hujson.Literal); ok && literal.String() == entry.String() {
			return
		}
		element.BeforeExtra, inner = hujson.Extra(" "), indentOf(existing.BeforeExtra, inner)
	}
	if bytes.Contains(list.AfterExtra, []byte("\n")) {
		element.BeforeExtra = e.openLine(&list.AfterExtra, inner, indent)
	}
	list.Elements = append(list.Elements, element)
}

// openLine returns what goes before a new last item. Comments ahead of the closing bracket, which
// closing holds, stay with the item before.
func (e editor) openLine(closing *hujson.Extra, inner, outer string) hujson.Extra {
	comments := string(bytes.TrimRight(*closing, " \t\r\n"))
	*closing = hujson.Extra(e.newline + indentOf(*closing, outer))
	return hujson.Extra(comments + e.newline + inner)
}

// indentOf returns the white space after the last newline, if that is all there is.
func indentOf(extra hujson.Extra, otherwise string) string {
	if i := bytes.LastIndexByte(extra, '\n'); i >= 0 && len(bytes.TrimSpace(extra[i:])) == 0 {
		return string(extra[i+1:])
	}
	return otherwise
}
