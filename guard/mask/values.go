package mask

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// A replaced value is shortMark, or starts with longMark.
const (
	shortMark = "masked"
	longMark  = "masked-by-ackit-"
)

var (
	booleans = []string{"true", "false", "yes", "no", "on", "off", "null", "none"}
	// commonWords are settings that programs check, and that tell nothing.
	commonWords = []string{
		"development", "dev", "production", "prod", "staging", "test", "testing", "local",
		"trace", "debug", "info", "warn", "warning", "error", "fatal", "silent", "utc", "utf-8", "utf8", "http", "https",
	}
	localHosts = []string{"localhost", "127.0.0.1", "0.0.0.0", "::1", "host.docker.internal"}

	smallNumber = fsutil.LazyRegexp(`^-?\d{1,5}(\.\d{1,3})?$`)
	number      = fsutil.LazyRegexp(`^-?\d+(\.\d+)?$`)
	reference   = fsutil.LazyRegexp(`^\$\{(env\.)?[A-Z][A-Z0-9_]*\??\}$`)
	email       = fsutil.LazyRegexp(`^[\w.+-]+@[\w-]+(\.[\w-]+)*\.[a-z]+$`)
	plainPath   = fsutil.LazyRegexp(`^(/|\.{1,2}/|([a-z][a-z_.-]{0,15}|v?\d{1,2})(/|$))*$`)
	urlStart    = fsutil.LazyRegexp(`^(jdbc:)?[a-z][a-z0-9+]{0,23}://|^file:`)
)

// A masker decides on each value of one file.
type masker struct {
	settings bool
	examples map[[2]string]bool // by name and value

	seenKeys    map[*key]bool
	replaced    []string
	credentials []string // the values, and parts of values, that are known to be passwords or tokens
}

func newMasker(path string, settings bool) *masker {
	return &masker{settings: settings || kindOf(path).settings, examples: map[[2]string]bool{}, seenKeys: map[*key]bool{}}
}

func (m *masker) mask(f field) string {
	m.noteKey(f.key)
	masked := m.replacement(f)
	if masked != f.value {
		m.replaced = append(m.replaced, f.value)
	}
	return masked
}

func (m *masker) replacement(f field) string {
	lower := strings.ToLower(f.value)
	switch {
	case f.value == "" || slices.Contains(booleans, lower) || reference().MatchString(f.value):
		return f.value
	case f.isPublic() || m.examples[[2]string{f.name, f.value}]:
		return f.value
	case f.value == "0" || f.value == "1":
		return f.value
	case f.login:
		m.credentials = append(m.credentials, f.value)
	case m.settings && f.numeric:
		return f.value
	case m.settings:
		return m.scrub(f.value)
	case smallNumber().MatchString(f.value) || slices.Contains(commonWords, lower) || slices.Contains(localHosts, lower):
		return f.value
	}
	m.scrub(f.value) // for the credentials inside it
	return standIn(f)
}

// standIn returns a value of the same type that holds nothing secret.
func standIn(f field) string {
	switch {
	case f.numeric:
		return "0"
	case number().MatchString(f.value):
		return strings.Repeat("0", len(f.value))
	case f.name == "auth" || strings.HasSuffix(f.name, "_auth"):
		// Docker and npm stop at one that is not a user and a password in base64.
		return base64.StdEncoding.EncodeToString([]byte(shortMark + ":" + shortMark))
	case urlStart().MatchString(f.value):
		return maskURL(f)
	case email().MatchString(f.value):
		return shortMark + "@" + shortMark + ".invalid"
	case strings.HasPrefix(f.value, `{"`) && strings.HasSuffix(f.value, "}"):
		return `{"` + shortMark + `":true}`
	case strings.HasPrefix(f.value, `["`) && strings.HasSuffix(f.value, "]"):
		return `["` + shortMark + `"]`
	}
	return placeholder(len(f.value))
}

// placeholder keeps the length of a long secret, which programs check, and hides that of a short one.
func placeholder(length int) string {
	if length < len(longMark) {
		return shortMark
	}
	return longMark + strings.Repeat("x", length-len(longMark))
}

// maskURL keeps the scheme and the port. It keeps the host, and a path of plain words, only if they
// are this machine's.
func maskURL(f field) string {
	const maskedHost = shortMark + ".invalid"
	start := urlStart().FindString(f.value)
	parsed, err := url.Parse(strings.TrimPrefix(f.value, "jdbc:"))
	// An "@" further on ends a password that holds "/", "?" or "#", so the "port" is part of it.
	if err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") {
		return start + maskedHost
	}
	var masked strings.Builder
	masked.WriteString(start)
	if start == "file:" && strings.HasPrefix(f.value, "file://") {
		masked.WriteString("//")
	}
	if parsed.User != nil {
		masked.WriteString(shortMark + ":" + shortMark + "@")
	}
	isLocal := parsed.Host == "" || slices.Contains(localHosts, parsed.Hostname())
	port := parsed.Port()
	if isLocal {
		masked.WriteString(strings.TrimSuffix(parsed.Host, ":"+port))
	} else {
		masked.WriteString(maskedHost)
	}
	if smallNumber().MatchString(port) {
		masked.WriteString(":" + port)
	}
	if path := cmp.Or(parsed.Opaque, parsed.Path); len(path) <= 1 || isLocal && !f.login && plainPath().MatchString(path) {
		masked.WriteString(path)
	} else {
		masked.WriteString("/" + shortMark)
	}
	if parsed.RawQuery != "" {
		masked.WriteString("?" + shortMark + "=1")
	}
	return masked.String()
}
