package hosts

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
	"ackit/lifecycle"
)

var cline = &integrations.Host{
	Name:      "cline",
	Title:     "Cline",
	Packages:  []string{"cline", "@cline/cli"},
	Utilities: []string{"auth", "config", "plugin", "skill"},
	Probes:    []string{"~/.cline/data/locks/hub"}, // its interface tries the hub, whatever the environment says
	Agent: clineView.protect(guard.Agent{
		Programs: []string{"cline", ".cline"},
		Native:   true,
		State:    []string{"~/.cline/", bunCache, openTUIData},
		Control: []string{
			"~/.cline/{plugins,hooks,cron}", "~/Documents/Cline/{Plugins,Hooks}", "~/.agents/plugins",
			".cline/{plugins,hooks,cron}", ".clinerules/hooks",
		},
		Watched:     []string{"~/.cline/data/settings"},
		Logins:      []string{"~/.cline/data/settings/providers.json", "~/.cline/data/secrets.json"},
		Daemons:     []string{"~/.cline/data/locks/hub"},
		Transcripts: []string{"~/.cline/data/{sessions,tasks,db}"},
		Keys:        []string{"CLINE_API_KEY"},
		Needs:       providerKeys,
	}),
	Network: integrations.Network{AnyProvider: true, Settings: []string{"~/.cline/data/settings/providers.json", "~/.cline/data/settings/cline_mcp_settings.json"}},
	Moves:   map[string]string{"CLINE_DATA_DIR": "~/.cline/data", "CLINE_DIR": "~/.cline"},
	Adapt:   keepChosenLogins("~/.cline/data/settings/providers.json"),
	Programs: integrations.ProgramSettings{Keys: []string{
		"mcpServers.*.command", "mcpServers.*.args", "mcpServers.*.env", "mcpServers.*.cwd", "mcpServers.*.transport",
		"plugins", "disabledPlugins",
	}},
	Tools: toolcall.Names{
		toolcall.Read:     {"read_files", "read_file"},
		toolcall.List:     {"list_files"},
		toolcall.Grep:     {"search_codebase", "search_files"},
		toolcall.Editor:   {"editor"},
		toolcall.Patch:    {"apply_patch"},
		toolcall.Shell:    {"run_commands", "execute_command"},
		toolcall.Delegate: {"spawn_agent"},
		toolcall.Fetch:    {"fetch_web_content"},
	},
	Confine: confineCline,
	Wire:    wireCline,
	Dialect: pluginDialect,
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{clinePlugin.installed(integrations.Place{Project: ".cline/plugins/ackit.js", User: "~/.cline/plugins/ackit.js"})},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md", User: "~/.agents/AGENTS.md"},
	},
	Support: integrations.Support{Ran: "3.0.76", Subagents: integrations.SubagentsHooked, History: true},
}

var clineView = homeView{home: "~/.cline", view: "~/.cline/ackit", own: "plugins", shared: []string{"data"}}

var clinePlugin = plugin{host: "cline", shims: []string{"cline.js"}}

func confineCline(l *integrations.Launch) error {
	if l.HasFlag("--zen", "-z") {
		return errors.New("--zen hands the work to the background hub, outside the sandbox; start it without that")
	}
	l.Setenv("CLINE_SESSION_BACKEND_MODE", "local")
	return nil
}

func wireCline(l *integrations.Launch) error {
	if l.HasFlag("--config") {
		return fmt.Errorf("%w with --config", integrations.ErrNotWired)
	}
	data := l.Host.Locate("~/.cline/data", l.Env)
	view, err := clineView.build(l, map[string][]byte{
		"ackit.js":                clinePlugin.wired(l),
		"ackit-user/package.json": listClinePlugins(l.Host.Locate("~/.cline/plugins", l.Env)),
	})
	if err != nil {
		return err
	}
	if view, err = takeOverInstructions(l, view); err != nil {
		return err
	}
	l.Setenv("CLINE_DIR", view)
	l.Setenv("CLINE_DATA_DIR", data)
	// Cline goes on without a plugin that takes more than four seconds to load.
	l.Setenv("CLINE_PLUGIN_IMPORT_TIMEOUT_MS", cmp.Or(l.Getenv("CLINE_PLUGIN_IMPORT_TIMEOUT_MS"), "60000"))
	return nil
}

// A clinePackage is the part of a package.json that names plugins.
type clinePackage struct {
	Cline struct {
		Plugins []clineModules `json:"plugins"`
	} `json:"cline"`
}

type clineModules struct {
	Paths []string `json:"paths"`
}

// listClinePlugins returns a package that names the user's plugins, since Cline ignores the
// view's links to them. It finds them as Cline does.
func listClinePlugins(root string) []byte {
	found := clineModules{Paths: []string{}}
	_ = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(root, name)
		switch {
		case err != nil, name == ".", name == "ackit.js":
		case entry.IsDir():
			_, statErr := os.Stat(filepath.Join(path, "plugin.json")) // another kind, which loads from elsewhere
			if statErr == nil || entry.Name() == "node_modules" || strings.HasPrefix(entry.Name(), ".") {
				return fs.SkipDir
			}
			if named := namedClinePlugins(path); named != nil {
				found.Paths = append(found.Paths, named...)
				return fs.SkipDir
			}
		case entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") && slices.Contains([]string{".js", ".ts"}, filepath.Ext(name)):
			found.Paths = append(found.Paths, path)
		}
		return nil
	})
	var list clinePackage
	list.Cline.Plugins = []clineModules{found}
	return jsonFile(list)
}

func namedClinePlugins(dir string) (paths []string) {
	var declared clinePackage
	content, _ := os.ReadFile(filepath.Join(dir, "package.json"))
	_ = json.Unmarshal(content, &declared) // to Cline too, a broken one names nothing
	for _, modules := range declared.Cline.Plugins {
		for _, path := range modules.Paths {
			if !filepath.IsAbs(path) {
				path = filepath.Join(dir, path)
			}
			paths = append(paths, path)
		}
	}
	return paths
}

// takeOverInstructions has the plugin deliver an AGENTS.md that declares blocks. Cline would put it
// in the system prompt, from which a plugin can remove nothing, but leaves it out for a disabled rule
// of the same name. It returns the home that holds that rule.
func takeOverInstructions(l *integrations.Launch, view string) (string, error) {
	text, _ := l.ReadFile(filepath.Join(l.Policy.Workspace, "AGENTS.md")) // the launcher reports an unreadable one
	if len(lifecycle.Parse("AGENTS.md", string(text)).Blocks) == 0 {
		return view, nil
	}
	instructions, err := l.WriteFile("AGENTS.md", text)
	if err != nil {
		return "", err
	}
	rule, err := l.WriteFile("home/rules/ackit.md", []byte("---\nname: Workspace AGENTS.md\ndisabled: true\n---\nDelivered by ackit.\n"))
	if err != nil {
		return "", err
	}
	l.Setenv("ACKIT_CLINE_INSTRUCTIONS", instructions)
	rules, home := filepath.Dir(rule), filepath.Join(l.Dir, "home")
	noteView(l, home)
	return home, errors.Join(linkEntries(view, home, "rules"), linkEntries(filepath.Join(view, "rules"), rules))
}
