package guard

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v3"
	"mvdan.cc/sh/v3/shell"

	"ackit/guard/git"
)

// A pointer is a tool's configuration, which can say that a login lies elsewhere.
type pointer struct {
	files []string // locations, as in credential
	// read returns the logins and the further configuration files that a file's text names.
	read func(text string) (logins, includes []string)
}

// follow returns the logins that the pointer's files name. Some of those files may be guarded themselves.
func (l *loader) follow(p pointer, guarded []location) (logins []location) {
	const maxFiles = 256
	var files []string
	add := func(places ...location) {
		for _, place := range places {
			isClosed := l.enclosed && slices.ContainsFunc(guarded, func(at location) bool { return at.glob == "" && Within(place.path, at.path) })
			if !isClosed && !l.missing(place.path) {
				files = append(files, slices.DeleteFunc(place.existing(), func(file string) bool { return slices.Contains(files, file) })...)
			}
		}
	}
	add(l.locate(p.files)...)
	for i := 0; i < min(len(files), maxFiles); i++ {
		dir := filepath.Dir(files[i])
		named, includes := p.read(readSettings(files[i]))
		for _, value := range named {
			if place, ok := l.configured(dir, value); ok {
				logins = append(logins, place)
			}
		}
		for _, value := range includes {
			if place, ok := l.configured(dir, value); ok {
				add(place)
			}
		}
	}
	return logins
}

// configured locates a path as a configuration file in dir writes it: with "~/", variables or "*".
// It fails for one that only the tool can work out.
func (l *loader) configured(dir, value string) (place location, ok bool) {
	ok = value != "" && !strings.ContainsAny(value, "`(")
	value = os.Expand(value, func(reference string) string {
		name, fallback, _ := strings.Cut(reference, ":-")
		found := cmp.Or(l.env.get(name), os.Expand(fallback, l.env.get), l.env.xdgDefault(name))
		ok = ok && found != ""
		return found
	})
	path := l.pathFrom(dir, value)
	if strings.Contains(path, "*") && doublestar.ValidatePattern(path) {
		place.path, place.glob = splitPattern(path, "/", l.Home)
	} else {
		place.path = path
	}
	return place, ok
}

// valuesOf reads the values of some keys from lines such as "key = value" or "key value".
func valuesOf(keys ...string) func(string) (values, _ []string) {
	return func(text string) (values, _ []string) {
		for line := range strings.Lines(text) {
			line = strings.TrimSpace(line)
			for _, key := range keys {
				if len(line) > len(key) && strings.EqualFold(line[:len(key)], key) && strings.ContainsAny(line[len(key):len(key)+1], " \t=:") {
					values = append(values, unquoted(strings.TrimLeft(line[len(key):], " \t=:")))
				}
			}
		}
		return values, nil
	}
}

// unquoted returns a value without its quotes and its comment.
func unquoted(value string) string {
	value, _, _ = strings.Cut(value, " #")
	return strings.NewReplacer(`"`, "", `'`, "").Replace(strings.TrimSpace(value))
}

func sshIdentities(text string) (keys, includes []string) {
	tokens := strings.NewReplacer("%d", "~", "%u", "${USER}", "%%", "%", "%h", "*", "%n", "*", "%r", "*", "%p", "*", "%l", "*", "%C", "*")
	identities, _ := valuesOf("IdentityFile")(text)
	for _, identity := range identities {
		// Naming a public key picks a key of the SSH agent. A name that is all tokens could be any file.
		if key := tokens.Replace(identity); identity != "none" && !strings.HasSuffix(key, ".pub") && strings.Trim(filepath.Base(key), "*") != "" {
			keys = append(keys, key)
		}
	}
	lists, _ := valuesOf("Include")(text)
	return keys, strings.Fields(strings.Join(lists, " "))
}

func kubeKeys(text string) (keys, _ []string) {
	// Most files embed their keys, and some are large.
	if !strings.Contains(text, "tokenFile") && strings.Count(text, "client-key") == strings.Count(text, "client-key-data") {
		return nil, nil
	}
	var config struct {
		Users []struct {
			User struct {
				Key   string `yaml:"client-key"`
				Token string `yaml:"tokenFile"`
			}
		}
	}
	_ = yaml.Unmarshal([]byte(text), &config) // kubectl can't use an invalid file either
	for _, entry := range config.Users {
		keys = append(keys, entry.User.Key, entry.User.Token)
	}
	return keys, nil
}

// npmKeys reads lines such as "//registry.example/:keyfile=PATH".
func npmKeys(text string) (keys, _ []string) {
	for line := range strings.Lines(text) {
		if key, value, _ := strings.Cut(line, "="); strings.HasSuffix(strings.TrimSpace(key), ":keyfile") {
			keys = append(keys, unquoted(value))
		}
	}
	return keys, nil
}

func gitLogins(text string) (logins, includes []string) {
	config, _ := git.ParseConfig([]byte(text))
	for _, setting := range config {
		switch setting.Section + "." + setting.Name {
		case "include.path", "includeif.path":
			includes = append(includes, setting.Value)
		case "http.cookiefile", "http.sslkey":
			logins = append(logins, setting.Value)
		case "credential.helper":
			logins = append(logins, storeFile(setting.Value))
		}
	}
	return logins, includes
}

// storeFile returns the file of a helper such as "store --file ~/tokens", which git gives to a shell.
func storeFile(helper string) string {
	if !strings.Contains(helper, "store") {
		return ""
	}
	words, _ := shell.Fields(helper, func(name string) string {
		if name == "IFS" {
			return ""
		}
		return "${" + name + "}" // for configured to fill in
	})
	for i, word := range words {
		if file, found := strings.CutPrefix(word, "--file="); found {
			return file
		}
		if word == "--file" && i+1 < len(words) {
			return words[i+1]
		}
	}
	return ""
}
