package mask

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"ackit/guard/fsutil"
)

var (
	userinfo    = fsutil.LazyRegexp(`(://)([^\s/]*@|[^\s/:@]*:[^\s@]*[^\s@/]@)`)
	bareLogin   = fsutil.LazyRegexp(`^()([^\s/:@]+:[^\s/@]+@)`)
	assignment  = fsutil.LazyRegexp(`([\w.-]+=)("[^"]*"|'[^']*'|[^\s&;]+)`)
	tokenPrefix = fsutil.LazyRegexp(`\b(gh[pousr]_|github_pat_|glpat-|npm_|pypi-|sk[-_]|rk_|hf_|xox[a-z]-|AKIA|tk-)[\w-]{16,}`)
	longWord    = fsutil.LazyRegexp(`[A-Za-z0-9]{20,}`)
)

// scrub replaces the credentials inside a setting: a URL's user and password, what follows
// "password=" and its kin, and words that look like tokens.
func (m *masker) scrub(value string) string {
	if strings.HasPrefix(value, "-----BEGIN CERTIFICATE-----") && !strings.Contains(value, "PRIVATE KEY") {
		return value
	}
	for _, expression := range []*regexp.Regexp{userinfo(), bareLogin()} {
		value = replacePairs(expression, value, m.scrubUserinfo)
	}
	value = replacePairs(assignment(), value, m.scrubAssignment)
	return replaceTokens(value, func(token string) string {
		m.credentials = append(m.credentials, token)
		return placeholder(len(token))
	})
}

// noteKey remembers the credentials in a key, as where a registry's address holds a token.
func (m *masker) noteKey(k *key) {
	for ; k != nil && !m.seenKeys[k]; k = k.parent {
		m.seenKeys[k] = true
		m.scrub(k.name)
	}
}

// replacePairs replaces the second group of each match, given both groups.
func replacePairs(expression *regexp.Regexp, text string, replace func(first, second string) string) string {
	return expression.ReplaceAllStringFunc(text, func(match string) string {
		groups := expression.FindStringSubmatch(match)
		return groups[1] + replace(groups[1], groups[2])
	})
}

func (m *masker) scrubUserinfo(_, login string) string {
	user, password, hasPassword := strings.Cut(strings.TrimSuffix(login, "@"), ":")
	secret := cmp.Or(password, user)
	if reference().MatchString(secret) || !hasPassword && user == "git" {
		return login
	}
	m.credentials = append(m.credentials, secret)
	return shortMark + ":" + shortMark + "@"
}

func (m *masker) scrubAssignment(name, value string) string {
	if !new(key).child(name).login || reference().MatchString(value) {
		return value
	}
	m.credentials = append(m.credentials, strings.Trim(value, `"'`))
	return shortMark
}

// replaceTokens replaces the words that have a well-known token's prefix, or that look random.
func replaceTokens(text string, replace func(string) string) string {
	text = tokenPrefix().ReplaceAllStringFunc(text, func(word string) string {
		if !strings.ContainsAny(word, "0123456789") && word == strings.ToLower(word) {
			return word // as in npm_config_user_agent_string
		}
		return replace(word)
	})
	return longWord().ReplaceAllStringFunc(text, func(word string) string {
		if !looksRandom(word) {
			return word
		}
		return replace(word)
	})
}

// looksRandom reports whether a word changes between digits, capitals and small letters more often
// than a name in camel case does.
func looksRandom(word string) bool {
	changes := 0
	for i := 1; i < len(word); i++ {
		previous, this := rune(word[i-1]), rune(word[i])
		if unicode.IsDigit(previous) != unicode.IsDigit(this) || unicode.IsLower(previous) && unicode.IsUpper(this) {
			changes++
		}
	}
	return changes*10 >= len(word)*3
}

// withoutCredentials replaces the file's credentials wherever else they stand: in a key, or inside
// a value that was kept. It passes over those that could be an ordinary word or a number.
func (m *masker) withoutCredentials(text []byte) []byte {
	const shortest, longest = 8, 1024
	credentials := slices.DeleteFunc(slices.Clone(m.credentials), func(credential string) bool {
		isWords := len(credential) < 20 && !strings.ContainsFunc(credential, unicode.IsDigit)
		return len(credential) < shortest || len(credential) > longest || isWords || number().MatchString(credential)
	})
	slices.SortFunc(credentials, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var pairs []string
	for i, credential := range slices.Compact(credentials) {
		// Numbered, so that two keys stay two.
		pairs = append(pairs, credential, shortMark+"-"+strconv.Itoa(i+1))
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(text)))
}
