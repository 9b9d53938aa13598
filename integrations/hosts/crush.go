package hosts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/guard/jsonc"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var crush = &integrations.Host{
	Name:      "crush",
	Title:     "Crush",
	Packages:  []string{"@charmland/crush"},
	Utilities: []string{"login", "logout", "dirs", "logs", "models", "projects", "stats", "completion", "update-providers", "help"},
	Probes:    []string{"~/.crush{,/commands}", "~/.config/crush{,/commands}", "~/.cache/goimports"},
	Agent: guard.Agent{
		Programs: []string{"crush"},
		Native:   true,
		// On EACCES its file tools stall for half a minute, and its subagents pass no hook.
		StandIn:     true,
		State:       []string{"~/.local/share/crush/", "~/.cache/crush/", ".crush/"},
		Control:     []string{"~/.config/crush", "/etc/crush", "{crush.json,.crush.json,crushrc,.crushrc}", ".crush/crush.json"},
		Watched:     []string{"~/.local/share/crush/crush.json"},
		Logins:      []string{"~/.local/share/crush/crush.json", "~/.config/crush/{crush.json,crushrc}"},
		Transcripts: []string{".crush/{crush.db*,logs}"},
		Keys:        []string{"HYPER_API_KEY", "CRUSH_*_API_KEY"},
		Needs:       providerKeys,
	},
	Network: integrations.Network{
		Hosts:     []string{"catwalk.charm.sh", "catwalk.charm.land"},
		Optional:  []string{"data.charm.land", "api.github.com"},
		Settings:  crushOwnFiles,
		Providers: crushProviders, AnyProvider: true,
	},
	Adapt: adaptCrush,
	Moves: map[string]string{
		"CRUSH_GLOBAL_CONFIG": "~/.config/crush", "CRUSH_GLOBAL_DATA": "~/.local/share/crush",
		"CRUSH_CACHE_DIR": "~/.cache/crush",
	},
	// It runs a project's settings without asking for trust, in whichever directory it starts.
	NestedControl: []string{"**/{crush.json,.crush.json,crushrc,.crushrc}"},
	Programs: integrations.ProgramSettings{
		Keys: []string{
			"hooks", "env", "lsp", "mcp.*.command", "mcp.*.args", "mcp.*.env", "providers.*.aws_auth_refresh",
			"options.data_directory",
			"providers.*.base_url", "mcp.*.url", // its shell can write them, and they would widen the next launch's network
		},
		Value:     isShellSubstitution,
		Variables: []string{"CRUSH_*", "CATWALK_URL"},
	},
	Tools: toolcall.Names{
		toolcall.Read:      {"view", "lsp_diagnostics", "lsp_symbols"},
		toolcall.Grep:      {"lsp_references", "lsp_definition", "lsp_call_hierarchy", "lsp_rename"},
		toolcall.Write:     {"download"},
		toolcall.Edit:      {"multiedit", "lsp_replace_symbol"},
		toolcall.Fetch:     {"fetch", "web_fetch"},
		toolcall.WebSearch: {"web_search"},
	},
	OwnInstructions: "CRUSH.md",
	ResumeFlags:     []string{"-C"},
	Confine:         confineCrush,
	Wire:            func(l *integrations.Launch) error { return addCrushConfig(l, crushHooks(l.HookCommand)) },
	Route:           routeCrush,
	Instruct:        instructCrush,
	Dialect:         &integrations.Dialect{Hooks: []integrations.Hook{{Name: "PreToolUse", Kind: integrations.PreTool, Context: true}}, Decode: decodeCrush, Encode: noticeOnStderr(encodeCrush)},
	Install: integrations.Installation{
		Hooks: []integrations.HookFile{{
			Place:   integrations.Place{Project: ".crush.json", User: "~/.config/crush/crush.json"},
			Format:  integrations.JSON,
			Content: func(ackit string) []byte { return jsonFile(crushHooks(integrations.InstalledCommand(ackit, "crush"))) },
		}},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.config/crush/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.config/crush/CRUSH.md"},
	},
	Support: integrations.Support{
		Ran: "0.46.1", Subagents: integrations.SubagentsStandIn,
		Evidence: "hooks need 0.63 or later, and are tested against payloads captured from 0.90",
	},
}

// crushOwnFiles are the settings that no project and no session can change.
var crushOwnFiles = []string{"/etc/crush/crush.json", "~/.config/crush/crush.json"}

type crushOptions struct {
	Dir string `json:"data_directory"`
}

// adaptCrush follows the data directory that the user chose, and opens only Crush's own files in it.
func adaptCrush(l *integrations.Launch, agent *guard.Agent) {
	keepChosenLogins(crushOwnFiles...)(l, agent)
	var own struct{ Options crushOptions }
	for _, file := range crushOwnFiles {
		readOwnJSON(l, file, &own)
	}
	dir := own.Options.Dir
	for _, given := range l.FlagValues("--data-dir", "-D") {
		dir = given
	}
	if absolute, err := filepath.Abs(dir); err == nil && dir != "" && !strings.ContainsAny(absolute, `*?[{\`) {
		agent.State = append(agent.State, absolute+"/logs/", absolute+"/{crush.db*,crush.lock,.gitignore,init,stats}")
		agent.Control = append(agent.Control, absolute+"/crush.json")
	}
}

func confineCrush(l *integrations.Launch) error {
	l.Setenv("CRUSH_CLIENT_SERVER", "0") // its server may be running outside; if unset, .env could set it
	return nil
}

func crushHooks(command func(event string) string) any {
	type handler struct {
		Command string `json:"command"`
		Seconds int    `json:"timeout"`
	}
	return map[string]map[string][]handler{"hooks": {"PreToolUse": {{command("PreToolUse"), hookSeconds}}}}
}

const crushConfigFile = "config/crush/crush.json"

// addCrushConfig adds to the launch's copy of the user's crush.json.
func addCrushConfig(l *integrations.Launch, config any) error {
	if dir := filepath.Dir(filepath.Join(l.Dir, crushConfigFile)); l.Getenv("CRUSH_GLOBAL_CONFIG") != dir {
		if err := mirrorCrushConfig(l, dir); err != nil {
			return err
		}
		l.Setenv("CRUSH_GLOBAL_CONFIG", dir)
	}
	_, err := mergeFile(l, crushConfigFile, config)
	return err
}

// mirrorCrushConfig makes dir stand for the user's directory, which Crush then no longer reads.
func mirrorCrushConfig(l *integrations.Launch, dir string) error {
	own := l.Host.Locate("~/.config/crush", l.Env)
	config, err := l.ReadFile("~/.config/crush/crush.json")
	if len(config) > 0 {
		config, err = jsonc.Standardize(config)
	}
	if err != nil && own != "" && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s: %w", l.Policy.Display(filepath.Join(own, "crush.json")), err)
	}
	if _, err := l.WriteFile(crushConfigFile, config); err != nil || own == "" {
		return err
	}
	entries, _ := os.ReadDir(own)
	for _, entry := range entries {
		if name := entry.Name(); name != "crush.json" {
			if err := os.Symlink(filepath.Join(own, name), filepath.Join(dir, name)); err != nil {
				return err
			}
		}
	}
	return os.Symlink(filepath.Join(own, "../AGENTS.md"), filepath.Join(dir, "../AGENTS.md"))
}

func decodeCrush(payload []byte, event *integrations.Event) error {
	err := decodeClaudeStyle(payload, event)
	event.Delegates = event.Tool == "agent"
	return err
}

func encodeCrush(event integrations.Event, answer integrations.Answer) integrations.Reply {
	type delegation struct {
		Prompt string `json:"prompt"`
	}
	var reply struct {
		Decision string     `json:"decision,omitempty"`
		Reason   string     `json:"reason,omitempty"`
		Context  string     `json:"context,omitempty"`
		Input    delegation `json:"updated_input,omitzero"`
	}
	reply.Context = answer.Context
	switch {
	case answer.Deny != "":
		reply.Decision, reply.Reason = "deny", answer.Deny
	case answer.Delegation != "" && json.Unmarshal(event.Input, &reply.Input) == nil:
		reply.Input.Prompt = integrations.Paragraphs(answer.Delegation, reply.Input.Prompt)
	case answer.Context == "":
		return integrations.Reply{}
	}
	return jsonReply(reply)
}

func instructCrush(l *integrations.Launch, path string) error {
	return addCrushConfig(l, map[string]map[string][]string{"options": {"context_paths": {path}}})
}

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

// crushProviders returns the addresses of the providers that the user has a key or a setting for.
// It takes none from Crush's catalogue, which a session can write.
func crushProviders(l *integrations.Launch) (urls []string) {
	env := newCrushEnvironment(l)
	providers, _ := readCrushProviders(l, env) // Crush reports a broken file
	for id, provider := range providers {
		key := strings.ToUpper(id) + "_API_KEY"
		if provider.URL != "" || !provider.configured && env.get(key) == "" {
			continue
		}
		if _, isBuiltIn := crushBuiltIn[id]; isBuiltIn {
			url, _ := expand(provider.Endpoint, env.get)
			urls = append(urls, url)
		} else if host := providersByKey[key]; host != "" {
			urls = append(urls, "https://"+host)
		}
	}
	return urls
}

// routeCrush routes every provider that the user has set up, since Crush can switch among them.
func routeCrush(l *integrations.Launch) error {
	env := newCrushEnvironment(l)
	providers, err := readCrushProviders(l, env)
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
		if !provider.configured && os.Expand(provider.Key, env.get) == "" {
			continue
		}
		upstream, known := expand(cmp.Or(provider.URL, provider.Endpoint), env.get)
		if known && !provider.fixed && !slices.Contains(crushOwnAddress, id) && !slices.Contains(crushOwnAddress, provider.Type) {
			if url, err := l.Gateway(upstream); err == nil {
				routed[id] = address{url}
				continue
			}
		}
		others = append(others, id)
	}
	const rule = "a provider needs an address in your own crush.json or in Crush's catalogue, which no .env, crushrc or project file can change"
	switch {
	case len(routed) == 0:
		return errors.New(rule)
	case len(others) > 0:
		l.Notify("Crush's requests to %s go out unchanged: to be routed, %s", fsutil.Printable(strings.Join(others, ", ")), rule)
	}
	return addCrushConfig(l, map[string]map[string]address{"providers": routed})
}

// readCrushProviders also adds the "env" of each settings file to env.
func readCrushProviders(l *integrations.Launch, env crushEnvironment) (map[string]crushProvider, error) {
	var catalogue []crushProvider
	_ = readJSONSettings(l, "~/.local/share/crush/providers.json", &catalogue) // a cache, which Crush works without too
	providers := map[string]crushProvider{}
	for _, provider := range catalogue {
		providers[provider.ID] = provider
	}
	files := slices.Concat(crushOwnFiles, []string{"~/.local/share/crush/crush.json"}, projectFiles(l, "crush.json", ".crush.json", ".crush/crush.json"))
	for _, dir := range l.FlagValues("--data-dir", "-D") {
		files = append(files, filepath.Join(dir, "crush.json"))
	}
	for i := 0; i < len(files); i++ {
		var config struct {
			Providers map[string]crushProvider
			Env       map[string]string
			Options   crushOptions
		}
		if err := readJSONSettings(l, files[i], &config); err != nil {
			return nil, err
		}
		if file := filepath.Join(config.Options.Dir, "crush.json"); config.Options.Dir != "" && !slices.Contains(files, file) {
			files = append(files, file)
		}
		isOwn := i < len(crushOwnFiles)
		env.add(config.Env, isOwn)
		for id, given := range config.Providers {
			provider := providers[id]
			provider.Type, provider.URL = cmp.Or(provider.Type, given.Type), cmp.Or(given.URL, provider.URL)
			provider.configured, provider.fixed = true, provider.fixed || given.URL != "" && !isOwn
			providers[id] = provider
		}
	}
	for id, builtIn := range crushBuiltIn {
		provider := providers[id]
		provider.Key, provider.Endpoint = builtIn.key, cmp.Or(env.get(builtIn.variable), builtIn.url)
		providers[id] = provider
	}
	return providers, nil
}

// unknownValue stands for a variable that only running a command, or trusting a project, would tell.
const unknownValue = "$(unknown)"

// A crushEnvironment is the process's, as .env and the "env" of each settings file change it.
type crushEnvironment struct {
	launch *integrations.Launch
	set    map[string]string
	// opaque is set if a script, or a file that can't be read, may set any variable.
	opaque bool
}

func newCrushEnvironment(l *integrations.Launch) crushEnvironment {
	hasScript := len(projectFiles(l, "crushrc", ".crushrc")) > 0 || fsutil.Exists(l.Host.Locate("~/.config/crush/crushrc", l.Env))
	content, readErr := l.ReadFile(".env")
	dotenv, parseErr := godotenv.UnmarshalBytes(content)
	env := crushEnvironment{l, map[string]string{}, hasScript || parseErr != nil || readErr != nil && fsutil.Exists(".env")}
	for name := range dotenv {
		if l.Getenv(name) == "" {
			env.set[name] = unknownValue
		}
	}
	return env
}

func (e crushEnvironment) add(variables map[string]string, isOwn bool) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		value, known := expand(variables[name], e.get)
		if !known || !isOwn {
			value = unknownValue
		}
		e.set[name] = value
	}
}

// get prefers CRUSH_NAME to NAME, as Crush does.
func (e crushEnvironment) get(name string) string {
	if e.opaque && !strings.HasSuffix(name, "_KEY") { // a key changes no address
		return unknownValue
	}
	return cmp.Or(e.set["CRUSH_"+name], e.launch.Getenv("CRUSH_"+name), e.set[name], e.launch.Getenv(name))
}
