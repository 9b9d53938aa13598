package gitview

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ackit/guard/fsutil"
	"ackit/guard/git"
	"ackit/launcher/gitview/internal/odb"
)

// A conversion is what git does between a blob and its file, as in gitattributes(5). It is done here
// because a filter is a program that the session may be able to edit, and must not get guarded content.
type conversion struct {
	isText, ifText bool // line ends are converted: always, or unless it looks binary
	toCRLF         bool
	isLFS          bool
	unsupported    string // an attribute that asks for more
}

// mayConvert spares most files the question.
func (w worktree) mayConvert(content []byte, file diskFile) bool {
	return file.mode != git.ModeSymlink && (bytes.Contains(content, []byte("\r\n")) || fsutil.IsDir(filepath.Join(w.dir, "lfs", "objects")))
}

// conversions asks git, which knows where attributes and settings come from.
func (w worktree) conversions(files []odb.File) (map[string]conversion, error) {
	var input []byte
	for _, file := range files {
		if file.Mode != git.ModeSymlink {
			input = append(append(input, file.Path...), 0)
		}
	}
	if input == nil {
		return nil, nil
	}
	settings := make(chan map[string]string, 1)
	go func() { settings <- w.conversionSettings() }()
	output, err := w.helper().git(input, "check-attr", "-z", "--stdin", "text", "crlf", "eol", "filter", "ident", "working-tree-encoding")
	config := <-settings
	if err != nil {
		return nil, err
	}
	attributes := map[string]map[string]string{}
	for fields := strings.Split(output, "\x00"); len(fields) >= 3; fields = fields[3:] {
		if attributes[fields[0]] == nil {
			attributes[fields[0]] = map[string]string{}
		}
		if fields[2] != "unspecified" {
			attributes[fields[0]][fields[1]] = fields[2]
		}
	}
	conversions := map[string]conversion{}
	for path, values := range attributes {
		conversions[path] = conversionFor(values, config)
	}
	return conversions, nil
}

func (w worktree) conversionSettings() map[string]string {
	output, _ := w.helper().git(nil, "config", "-z", "--get-regexp", `^(core\.(autocrlf|eol)|filter\..*)$`) // it fails if there are none
	config := map[string]string{}
	for setting := range strings.SplitSeq(output, "\x00") {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		config[key] = strings.ToLower(value)
	}
	return config
}

func conversionFor(attributes, config map[string]string) (c conversion) {
	text, eol := attributes["text"], attributes["eol"]
	if text == "" {
		text = attributes["crlf"]
	}
	if text == "input" && eol == "" {
		eol = "lf"
	}
	autoInput, autoCRLF := config["core.autocrlf"] == "input", git.Setting{Value: config["core.autocrlf"]}.IsTrue()
	switch {
	case text == "unset":
	case text == "auto":
		c.ifText = true
	case text == "set" || eol == "lf" || eol == "crlf":
		c.isText = true
	default:
		c.ifText = autoInput || autoCRLF
	}
	c.toCRLF = eol == "crlf" || eol != "lf" && (autoCRLF || !autoInput && config["core.eol"] == "crlf")

	filter := attributes["filter"]
	isDefined := config["filter."+filter+".process"]+config["filter."+filter+".smudge"]+config["filter."+filter+".clean"] != ""
	switch encoding := strings.ToUpper(attributes["working-tree-encoding"]); {
	case isDefined && filter == "lfs":
		c.isLFS = true
	case isDefined:
		c.unsupported = "filter=" + filter
	case attributes["ident"] == "set":
		c.unsupported = "ident"
	case encoding != "" && encoding != "UNSET" && encoding != "UTF-8":
		c.unsupported = "working-tree-encoding"
	}
	return c
}

func toLF(content []byte) []byte { return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")) }

// looksBinary is git's test.
func looksBinary(content []byte) bool {
	printable, other := 0, 0
	for i, c := range content {
		switch {
		case c == 0, c == '\r' && (i+1 == len(content) || content[i+1] != '\n'):
			return true
		case c == '\r' || c == '\n', c == 0x1a && i+1 == len(content):
		case c == 0x7f, c < ' ' && !strings.ContainsRune("\b\t\x1b\f", rune(c)):
			other++
		default:
			printable++
		}
	}
	return printable>>7 < other
}

func (c conversion) check() error {
	if c.unsupported != "" {
		return fmt.Errorf("it has the attribute %s, which is not applied to protected files in a session", c.unsupported)
	}
	return nil
}

func (c conversion) toGit(content []byte) ([]byte, error) {
	switch {
	case c.isLFS && len(content) > 0 && lfsName(content) == "":
		sum := sha256.Sum256(content)
		content = lfsPointer(hex.EncodeToString(sum[:]), int64(len(content)))
	case c.isText || c.ifText && !looksBinary(content):
		content = toLF(content)
	}
	return content, c.check()
}

func (w worktree) toFile(c conversion, blob []byte) ([]byte, error) {
	if name := lfsName(blob); c.isLFS && name != "" {
		content, err := readFile(w.lfsPath(name), odb.MaxObjectBytes)
		if sum := sha256.Sum256(content); err != nil || hex.EncodeToString(sum[:]) != name {
			return nil, errors.New("its Git LFS object has not been downloaded")
		}
		return content, nil
	}
	if c.toCRLF && (c.isText || c.ifText && !bytes.ContainsRune(blob, '\r') && !looksBinary(blob)) {
		blob = bytes.ReplaceAll(toLF(blob), []byte("\n"), []byte("\r\n"))
	}
	return blob, c.check()
}

const lfsPrefix = "version https://git-lfs.github.com/spec/v1\noid sha256:"

func lfsPointer(name string, size int64) []byte {
	return fmt.Appendf(nil, "%s%s\nsize %d\n", lfsPrefix, name, size)
}

// lfsName returns the hash that a pointer names, or "".
func lfsName(blob []byte) string {
	const longestPointer = 1024
	rest, isPointer := bytes.CutPrefix(blob, []byte(lfsPrefix))
	if !isPointer || len(blob) > longestPointer {
		return ""
	}
	name, _, _ := strings.Cut(string(rest), "\n")
	return odb.ParseID(git.SHA256, name).String()
}

func (r *repository) lfsPath(name string) string {
	return filepath.Join(r.dir, "lfs", "objects", name[:2], name[2:4], name)
}

// storeFiles puts the content of files in the real store, as `git add` would, and accepts those versions.
func (w worktree) storeFiles(files []odb.File) ([]odb.File, error) {
	conversions, err := w.conversions(files)
	if err != nil {
		return nil, err
	}
	var facts []fact
	for i := range files {
		if files[i].ID, err = w.storeFile(files[i].Path, conversions[files[i].Path]); err != nil {
			return nil, fmt.Errorf("%s can't be staged: %w", w.display(files[i].Path), err)
		}
		facts = append(facts, fact{accepted, files[i]})
		w.view.own.stored.Store(files[i].ID, true)
	}
	return files, w.note(facts...)
}

func (w worktree) storeFile(rel string, c conversion) (odb.ID, error) {
	content, err := w.readFile(rel)
	if err != nil {
		return "", err
	}
	blob, err := c.toGit(content)
	if name := lfsName(blob); err == nil && name != "" && !bytes.Equal(blob, content) {
		err = w.storeNew(w.lfsPath(name), content)
	}
	if err == nil {
		err = w.refuseStandIn(blob)
	}
	if err != nil {
		return "", err
	}
	id := odb.Hash(w.format, odb.Blob, blob)
	return id, w.storeNew(filepath.Join(w.sources[0], id.LoosePath()), odb.EncodeLoose(odb.Blob, blob))
}

func (r *repository) storeNew(path string, content []byte) error {
	if fsutil.Exists(path) {
		return nil
	}
	file, err := r.private.write(bytes.NewReader(content), 0o444)
	if err != nil {
		return err
	}
	defer at(file, os.Remove) //nolint:errcheck // it is gone if it was moved
	if err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	return at(path, func(name string) error { return moveNew(file, name) })
}

func (w worktree) display(rel string) string { return w.view.policy().Display(w.path(rel)) }
