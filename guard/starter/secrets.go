package starter

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/mask"
)

var (
	// secretFiles are the patterns for files of secrets. Each row is proposed if one of its patterns
	// matches. With no slash, they hold at any depth but in dependency folders.
	secretFiles = [][]string{{"*.env", ".env.*"}, {"*.dev.vars"}}
	// loginFiles are masked only where they hold a login, since most projects' hold none.
	loginFiles   = []string{".npmrc", ".yarnrc.yml", ".pypirc", "gradle.properties"}
	envTemplates = []string{".env*.{example,sample,template,dist}"}
)

// secretPatterns returns the row of secretFiles that a name belongs to, or nil.
func secretPatterns(name string) []string {
	for _, row := range secretFiles {
		if slices.ContainsFunc(row, func(pattern string) bool { matches, _ := path.Match(pattern, name); return matches }) {
			return row
		}
	}
	return nil
}

func holdsLogin(file string) bool {
	if !slices.Contains(loginFiles, filepath.Base(file)) {
		return false
	}
	secrets, _ := mask.Secrets(file, head(file, mask.MaxSize))
	return len(secrets) > 0
}

// masks returns the entries of "masked", and the exceptions to them.
func (f findings) masks() (masked, except []string) {
	for _, file := range f.secretFiles {
		masked = appendNew(masked, secretPatterns(path.Base(file))...)
	}
	if len(masked) > 0 {
		except = slices.Concat(envTemplates, f.virtualenvs)
	}
	for _, file := range f.secretFiles {
		if strings.HasSuffix(file, ".d.ts") { // types, which the compiler reads
			except = append(except, literal(file))
		}
	}
	for _, file := range f.loginFiles {
		masked = append(masked, literal(file))
	}
	return masked, except
}

func appendNew(list []string, entries ...string) []string {
	for _, entry := range entries {
		if !slices.Contains(list, entry) {
			list = append(list, entry)
		}
	}
	return list
}
