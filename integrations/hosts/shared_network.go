package hosts

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"ackit/guard"
	"ackit/guard/jsonc"
	"ackit/integrations"
)

// providerVariables give a model's address to most programs.
var providerVariables = []string{
	"ANTHROPIC_BASE_URL", "ANTHROPIC_API_ENDPOINT", "OPENAI_BASE_URL", "OPENAI_API_BASE", "OPENAI_API_ENDPOINT",
	"AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_ENDPOINT", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_API_BASE", "OLLAMA_HOST",
}

// providersByKey are for the hosts that use whichever provider has a key in the environment.
var providersByKey = map[string]string{
	"ANTHROPIC_API_KEY": "api.anthropic.com", "OPENAI_API_KEY": "api.openai.com", "GEMINI_API_KEY": "generativelanguage.googleapis.com",
	"OPENROUTER_API_KEY": "openrouter.ai", "DEEPSEEK_API_KEY": "api.deepseek.com", "GROQ_API_KEY": "api.groq.com",
	"MISTRAL_API_KEY": "api.mistral.ai", "XAI_API_KEY": "api.x.ai",
}

// NeededHosts returns the entries that "@agent" stands for: the host's own service, and the providers
// that the user's own settings name. A project's settings add nothing.
func NeededHosts(l *integrations.Launch) []string {
	if l.Host.Name == "" {
		return nil
	}
	network := l.Host.Network
	entries, urls := slices.Clone(network.Hosts), modelURLs(l)
	for key, host := range providersByKey {
		if network.AnyProvider && l.Getenv(key) != "" {
			entries = append(entries, host)
		}
	}
	for _, path := range network.Settings {
		_ = readSettings(l, path, func(content []byte) error { // the host reports a broken file itself
			walkSettings(path, content, func(keys []string, value string) {
				if key := keys[len(keys)-1]; isBaseURLKey(key) && !slices.ContainsFunc(keys, isMCPKey) {
					expanded, _ := expand(value, l.Getenv)
					urls = append(urls, expanded)
				}
			})
			return nil
		})
	}
	for _, url := range urls {
		if to, err := guard.EndpointOf(url); err == nil && !to.IsLoopback() {
			entries = append(entries, to.Entry())
		}
	}
	slices.Sort(entries)
	return entries
}

// LocalPorts returns the ports on this machine that the user's own model and MCP settings name.
func LocalPorts(l *integrations.Launch) (ports []uint16) {
	add := func(url string) {
		if to, err := guard.EndpointOf(url); err == nil && to.IsLoopback() && !slices.Contains(ports, to.Port) {
			ports = append(ports, to.Port)
		}
	}
	for _, url := range modelURLs(l) {
		add(url)
	}
	for _, path := range l.Host.Network.Settings {
		_ = readSettings(l, path, func(content []byte) error {
			// Some of these files are large, and few name this machine.
			if !slices.ContainsFunc([]string{"localhost", "127.0.0.", "[::1]", "0.0.0.0"}, func(name string) bool { return bytes.Contains(content, []byte(name)) }) {
				return nil
			}
			anyURL := regexp.MustCompile(`(?:http|ws)s?://[^\s"']+`)
			walkSettings(path, content, func(keys []string, value string) {
				if isBaseURLKey(keys[len(keys)-1]) || slices.ContainsFunc(keys, isMCPKey) {
					add(anyURL.FindString(value))
				}
			})
			return nil
		})
	}
	slices.Sort(ports)
	return ports
}

func modelURLs(l *integrations.Launch) (urls []string) {
	for _, name := range slices.Concat(providerVariables, l.Host.Network.Variables) {
		value := l.Getenv(name)
		if name == "OLLAMA_HOST" && value != "" && !strings.Contains(value, "://") {
			if to, err := guard.ParseEndpoint(value, 11434); err == nil {
				value = "http://" + to.String()
			}
		}
		urls = append(urls, value)
	}
	if providers := l.Host.Network.Providers; providers != nil {
		urls = append(urls, providers(l)...)
	}
	return urls
}

// isBaseURLKey is true of a provider's key, and of a variable for one in an "env" block.
func isBaseURLKey(key string) bool {
	if key == strings.ToUpper(key) {
		return slices.Contains(providerVariables, key) || strings.HasPrefix(key, "ANTHROPIC_") && strings.HasSuffix(key, "_BASE_URL")
	}
	key = strings.NewReplacer("_", "", "-", "").Replace(strings.ToLower(key))
	return strings.HasSuffix(key, "baseurl") || strings.HasSuffix(key, "apibase")
}

func isMCPKey(key string) bool { return key == "mcp" || key == "mcpServers" || key == "mcp_servers" }

// walkSettings passes each string in a settings file to visit, with the keys that lead to it.
func walkSettings(path string, content []byte, visit func(keys []string, value string)) {
	var settings map[string]any // every host has a shape of its own
	switch filepath.Ext(path) {
	case ".toml":
		_ = toml.Unmarshal(content, &settings)
	case ".yaml", ".yml":
		_ = yaml.Unmarshal(content, &settings)
	default:
		if plain, err := jsonc.Standardize(content); err == nil {
			_ = json.Unmarshal(plain, &settings)
		}
	}
	var walk func(keys []string, value any)
	walk = func(keys []string, value any) {
		switch value := value.(type) {
		case string:
			visit(keys, value)
		case []any:
			for _, element := range value {
				walk(keys, element)
			}
		case map[string]any:
			for key, member := range value {
				walk(append(keys, key), member)
			}
		}
	}
	walk(nil, settings)
}

// httpsHost returns the host and port of an HTTPS address, and nothing for any other.
func httpsHost(address string) string {
	to, err := guard.EndpointOf(address)
	if err != nil || !strings.HasPrefix(address, "https://") {
		return ""
	}
	return to.String()
}
