package mask

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"ackit/guard/fsutil"
)

// A format is one syntax.
type format struct {
	rewrite func(text []byte, visit visitor) ([]byte, error)
	// comment starts a comment that runs to the end of the line, if the syntax has one.
	comment string
}

var (
	dotenvFormat     = &format{rewriteDotenv, "#"}
	iniFormat        = &format{rewriteINI, "#"}
	toolINIFormat    = &format{rewriteToolINI, "#"}
	propertiesFormat = &format{rewriteProperties, "#"}
	yamlFormat       = &format{rewriteYAML, "#"}
	tomlFormat       = &format{rewriteTOML, "#"}
	jsonFormat       = &format{rewriteJSON, ""}
	xmlFormat        = &format{rewriteXML, ""}
	unnamedFormat    = &format{rewriteUnnamed, ""}
)

// A visitor returns what to write in place of a field's value.
type visitor func(field) string

// A field is one scalar value, decoded.
type field struct {
	*key
	value string
	// numeric is set if the syntax needs a number in its place.
	numeric bool
}

// A kind is what a file's name says about it.
type kind struct {
	format   *format
	settings bool // see Options.Settings
}

// toolFiles are tools' configuration files, by how their paths end, in lower case.
var toolFiles = []struct {
	suffix string
	format *format
}{
	{"npmrc", toolINIFormat}, {"/pnpm/rc", toolINIFormat}, {"/pnpm/auth.ini", toolINIFormat},
	{"/.yarnrc.yml", yamlFormat}, {"/bunfig.toml", tomlFormat}, {"/.bunfig.toml", tomlFormat},
	{"/pip.conf", toolINIFormat}, {"/.pypirc", toolINIFormat}, {"/uv.toml", tomlFormat}, {"/.condarc", yamlFormat},
	{"/.m2/settings.xml", xmlFormat}, {"/gradle.properties", propertiesFormat}, {"/nuget.config", xmlFormat},
	{"/.bundle/config", yamlFormat}, {"/.gemrc", yamlFormat}, {"/.cargo/config.toml", tomlFormat},
	{"/gh/hosts.yml", yamlFormat}, {"/.docker/config.json", jsonFormat},
}

var extensions = map[string]*format{
	".env": dotenvFormat, ".vars": dotenvFormat,
	".ini": iniFormat, ".cfg": iniFormat, ".cnf": iniFormat, ".properties": propertiesFormat,
	".json": jsonFormat, ".jsonc": jsonFormat, ".yaml": yamlFormat, ".yml": yamlFormat,
	".toml": tomlFormat, ".xml": xmlFormat, ".config": xmlFormat,
}

func kindOf(path string) kind {
	path = "/" + strings.ToLower(path)
	for _, file := range toolFiles {
		if strings.HasSuffix(path, file.suffix) {
			return kind{format: file.format, settings: true}
		}
	}
	// The last known extension counts, so ".env.local" is dotenv and ".env.json" is JSON.
	for name := filepath.Base(path); filepath.Ext(name) != ""; name = strings.TrimSuffix(name, filepath.Ext(name)) {
		if format := extensions[filepath.Ext(name)]; format != nil {
			return kind{format: format}
		}
	}
	return kind{format: unnamedFormat}
}

// rewriteUnnamed is for a file whose name tells no format. It takes only those that prose or a bare
// key can't be mistaken for.
func rewriteUnnamed(text []byte, visit visitor) ([]byte, error) {
	unchanged := func(f field) string { return f.value }
	for _, rewrite := range []func([]byte, visitor) ([]byte, error){rewriteDotenv, rewriteJSON, rewriteXML, rewriteSections} {
		if _, err := rewrite(text, unchanged); err == nil {
			return rewrite(text, visit)
		}
	}
	return nil, errors.New("it is not dotenv, INI, JSON or XML, and its name tells no other format")
}

var errorLine = fsutil.LazyRegexp(`^(yaml: |XML syntax error on |properties: |)[Ll]ine (\d+)`)

// invalid restates a parser's error, which may quote the file, with no more than its line.
func invalid(syntax string, err error) error {
	if match := errorLine().FindStringSubmatch(err.Error()); match != nil {
		return fmt.Errorf("line %s is not valid %s", match[2], syntax)
	}
	return errors.New("it is not valid " + syntax)
}
