package mask

import (
	"slices"
	"strings"
	"unicode"
)

// A key is the name that a value stands under.
type key struct {
	parent *key
	name   string
	// login is set if the name, or one above it, says that the value is a credential.
	login bool
	// inLogin is what the keys beneath it inherit.
	inLogin bool
}

var (
	// loginStems count anywhere in a name, and loginWords only as whole words.
	loginStems = []string{"password", "passwd", "passphrase", "secret", "token", "credential", "apikey", "accesskey", "privatekey", "authorization"}
	loginWords = []string{"auth", "auths", "oauth", "key", "keys", "pass", "pw", "pwd", "pin", "pat", "otp", "cvv", "salt", "cookie", "bearer", "login", "header", "headers"}
	// settingWords end a name that is about a credential but holds none, as in TOKEN_TTL.
	settingWords = []string{
		"port", "timeout", "ttl", "expiry", "length", "rounds", "seconds", "minutes", "hours", "days", "type", "mode", "name",
		"registry", "server", "url", "host", "file", "path", "helper", "provider", "providers", "store",
	}
	// publicPrefixes mark the variables that frameworks ship to the browser.
	publicPrefixes = []string{"VITE_", "NEXT_PUBLIC_", "NUXT_PUBLIC_", "EXPO_PUBLIC_", "PUBLIC_", "REACT_APP_", "VUE_APP_", "GATSBY_", "STORYBOOK_"}
	// bundlerSettings are Bundler's dotted keys that name no host. It keeps a host's login under the host's name.
	bundlerSettings = []string{"BUILD", "GEM", "LOCAL", "MIRROR", "PATH"}
)

func (k *key) child(name string) *key {
	words := wordsOf(name)
	inLogin := k.inLogin || namesLogin(words) || namesBundlerHost(name)
	isSetting := len(words) > 0 && slices.Contains(settingWords, words[len(words)-1])
	return &key{parent: k, name: name, login: inLogin && !isSetting, inLogin: inLogin}
}

func (k *key) isPublic() bool {
	return slices.ContainsFunc(publicPrefixes, func(prefix string) bool { return strings.HasPrefix(k.name, prefix) })
}

func namesLogin(words []string) bool {
	joined := strings.Join(words, "")
	return slices.ContainsFunc(loginStems, func(stem string) bool { return strings.Contains(joined, stem) }) ||
		slices.ContainsFunc(words, func(word string) bool { return slices.Contains(loginWords, word) })
}

func namesBundlerHost(name string) bool {
	rest, isBundlers := strings.CutPrefix(name, "BUNDLE_")
	first, _, isDotted := strings.Cut(rest, "__")
	return isBundlers && isDotted && (!slices.Contains(bundlerSettings, first) || strings.HasPrefix(rest, "GEM__FURY"))
}

// wordsOf splits a name at whatever is no letter, and where camel case starts a word.
func wordsOf(name string) []string {
	var spaced strings.Builder
	var previous rune
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
}
