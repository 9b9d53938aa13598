package integrations

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"ackit/guard/fsutil"
)

// A crushProvider is an entry of Crush's catalogue, with what the user's files say about it.
type crushProvider struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Key      string `json:"api_key"`
	Endpoint string `json:"api_endpoint"` // the catalogue's
	URL      string `json:"base_url"`     // the user's

	configured bool
	fixed      bool // a file that overrides the launch's own gives the address
}

// crushBuiltIn are the providers whose address a variable gives, and that address without one.
var crushBuiltIn = map[string]struct{ key, variable, url string }{
	"anthropic": {"$ANTHROPIC_API_KEY", "ANTHROPIC_API_ENDPOINT", "https://api.anthropic.com"},
	"openai":    {"$OPENAI_API_KEY", "OPENAI_API_ENDPOINT", "https://api.openai.com/v1"},
	"gemini":    {"$GEMINI_API_KEY", "GEMINI_API_ENDPOINT", "https://generativelanguage.googleapis.com"},
}

// crushOwnAddress are the ids and types of the providers for which Crush ignores or reworks base_url.
var crushOwnAddress = []string{"openrouter", "vercel", "hyper", "azure", "bedrock", "google-vertex"}

// routeCrush routes every provider that the user has set up, since Crush can switch among them.
func routeCrush(l *Launch) error {
	providers, err := readCrushProviders(l)
	if err != nil {
		return err
	}
	type address struct {
		URL string `json:"base_url"`
	}
	routed := map[string]address{}
	var others []string
	for _, id := range slices.Sorted(maps.Keys(providers)) {
		provider := providers[id]
		if _, hasKey := l.expand(provider.Key); !provider.configured && (provider.Key == "" || !hasKey) {
			continue
		}
		upstream, known := l.expand(cmp.Or(provider.URL, provider.Endpoint))
		if known && !provider.fixed && !slices.Contains(crushOwnAddress, id) && !slices.Contains(crushOwnAddress, provider.Type) {
			if url, err := l.Gateway(upstream); err == nil {
				routed[id] = address{url}
				continue
			}
		}
		others = append(others, id)
	}
	const rule = "a provider needs an address in your own crush.json or in Crush's catalogue"
	switch {
	case len(routed) == 0:
		return errors.New(rule)
	case len(others) > 0:
		l.notify("Crush's requests to %s go out unchanged: to be routed, %s", fsutil.Printable(strings.Join(others, ", ")), rule)
	}
	return addCrushConfig(l, map[string]map[string]address{"providers": routed})
}

func readCrushProviders(l *Launch) (map[string]crushProvider, error) {
	var catalogue []crushProvider
	_ = l.readJSONSettings("~/.local/share/crush/providers.json", &catalogue) // a cache, which Crush does without too
	providers := map[string]crushProvider{}
	for _, provider := range catalogue {
		providers[provider.ID] = provider
	}
	for id, builtIn := range crushBuiltIn {
		providers[id] = crushProvider{Key: builtIn.key, Endpoint: cmp.Or(l.Getenv("CRUSH_"+builtIn.variable), l.Getenv(builtIn.variable), builtIn.url)}
	}
	own := []string{"/etc/crush/crush.json", "~/.config/crush/crush.json"}
	files := slices.Concat(own, []string{"~/.local/share/crush/crush.json"}, l.projectFiles("crush.json", ".crush.json", ".crush/crush.json"))
	for i, file := range files {
		var config struct{ Providers map[string]crushProvider }
		if err := l.readJSONSettings(file, &config); err != nil {
			return nil, err
		}
		for id, given := range config.Providers {
			provider := providers[id]
			provider.Type, provider.URL = cmp.Or(provider.Type, given.Type), cmp.Or(given.URL, provider.URL)
			provider.configured, provider.fixed = true, provider.fixed || given.URL != "" && i >= len(own)
			providers[id] = provider
		}
	}
	return providers, nil
}
