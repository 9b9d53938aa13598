package hosts

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var gemini = &integrations.Host{
	Name:      "gemini",
	Title:     "Gemini CLI",
	Packages:  []string{"@google/gemini-cli"},
	Utilities: []string{"mcp", "extensions", "extension", "skills", "skill", "hooks", "hook", "gemma", "models"},
	Agent: geminiView.protect(guard.Agent{
		Programs:   []string{"gemini", "gemini.js"},
		Relaunches: true,
		State:      []string{"~/.gemini/"},
		Control: []string{
			"~/.gemini/{extensions,commands,agents,hooks,.env}",
			".gemini/{settings.json,extensions,commands,agents,hooks,policies,.env,sandbox.*}",
		},
		Watched:     []string{"~/.gemini/{settings.json,trustedFolders.json,trusted_hooks.json,policies}"},
		Code:        []string{"~/.gemini/tmp/bin"},
		Logins:      []string{"~/.gemini/{oauth_creds.json,gemini-credentials.json,mcp-oauth-tokens*.json,a2a-oauth-tokens.json,.env}"},
		Transcripts: []string{"~/.gemini/{tmp/*/chats,tmp/*/logs.json,history}"},
		Keys:        []string{"GEMINI_API_KEY"},
		Needs:       []string{"GOOGLE_API_KEY"},
	}),
	Network: integrations.Network{
		Hosts:     []string{"generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"},
		Optional:  []string{"play.googleapis.com"},
		Variables: []string{"CODE_ASSIST_ENDPOINT", "GOOGLE_VERTEX_BASE_URL"},
		Settings:  []string{"~/.gemini/settings.json"},
	},
	Moves: map[string]string{"GEMINI_CLI_HOME": "~"},
	Adapt: adaptGemini,
	Programs: integrations.ProgramSettings{
		Keys: []string{
			"hooks", "hooksConfig", "mcpServers", "mcp.serverCommand", "tools.discoveryCommand", "tools.callCommand",
			"tools.sandbox", "tools.enableHooks", "mcpServerCommand", "toolDiscoveryCommand", "toolCallCommand",
		},
		Variables: []string{"GEMINI_CLI_*", "GEMINI_SANDBOX*", "SANDBOX_FLAGS", "SANDBOX_MOUNTS", "BUILD_SANDBOX"},
	},
	Tools: toolcall.Names{
		toolcall.Read:      {"read_file", "read_many_files"},
		toolcall.List:      {"list_directory"},
		toolcall.Grep:      {"grep_search", "search_file_content"},
		toolcall.Write:     {"write_file"},
		toolcall.Edit:      {"replace"},
		toolcall.Shell:     {"run_shell_command"},
		toolcall.Delegate:  {"invoke_agent"},
		toolcall.Fetch:     {"web_fetch"},
		toolcall.WebSearch: {"google_web_search"},
	},
	OwnInstructions:     "GEMINI.md",
	ResumeCommands:      []string{"/chat"},
	InstructionsOpening: []string{"<session_context>"},
	OutputLabel:         "Output: ",
	Login:               loginGemini,
	Confine:             confineGemini,
	Wire:                wireGemini,
	Route:               routeGemini,
	Dialect:             &integrations.Dialect{Hooks: geminiHooks, Decode: decodeGemini, Encode: encodeGemini},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{claudeStyleFile("gemini", integrations.Place{Project: ".gemini/settings.json", User: "~/.gemini/settings.json"}, geminiHooks, geminiHookMillis)},
		Skills:       integrations.Place{Project: ".agents/skills", User: "~/.agents/skills"},
		Instructions: integrations.Place{Project: "GEMINI.md", User: "~/.gemini/GEMINI.md"},
		NextStep:     "Gemini CLI runs these hooks in trusted folders only.",
	},
	Support: integrations.Support{Ran: "0.72.0", Subagents: integrations.SubagentsHooked},
}

var geminiHooks = []integrations.Hook{
	{Name: "SessionStart", Kind: integrations.SessionStart, Context: true},
	{Name: "BeforeAgent", Kind: integrations.Prompt, Context: true},
	{Name: "BeforeModel", Kind: integrations.Request, Context: true},
	{Name: "BeforeTool", Kind: integrations.PreTool},
	{Name: "AfterTool", Kind: integrations.PostTool, Context: true},
	{Name: "AfterAgent", Kind: integrations.Stop},
	{Name: "SessionEnd", Kind: integrations.SessionEnd},
}

const geminiHookMillis = hookSeconds * 1000

// Gemini takes system settings only from a file that root owns, so the hooks come as an extension.
var geminiView = homeView{home: "~/.gemini", view: "~/.gemini/ackit/.gemini", own: "extensions", shared: []string{"tmp", "history"}}

func adaptGemini(l *integrations.Launch, agent *guard.Agent) {
	keepChosenLogins("~/.gemini/settings.json")(l, agent)
	if isOn(l.Getenv("GOOGLE_GENAI_USE_VERTEXAI")) {
		agent.Needs = slices.Concat(agent.Needs, googleLogin)
	}
}

func confineGemini(l *integrations.Launch) error { return withoutContainer(l, "GEMINI_SANDBOX") }

// withoutContainer keeps Gemini CLI or Qwen Code from restarting itself in a container.
func withoutContainer(l *integrations.Launch, variable string) error {
	if l.HasFlag("--sandbox", "-s") && !slices.Contains(l.Args, "--sandbox=false") {
		return errors.New("--sandbox would restart it in a container, outside ackit's sandbox; start it without that")
	}
	l.Setenv(variable, "false")
	return nil
}

func wireGemini(l *integrations.Launch) error {
	home := filepath.Dir(l.Host.Locate("~/.gemini", l.Env))
	view, err := geminiView.build(l, map[string][]byte{
		"ackit/gemini-extension.json": []byte(`{"name": "ackit", "version": "1.0.0"}` + "\n"),
		"ackit/hooks/hooks.json":      jsonFile(claudeStyleHooks(geminiHooks, geminiHookMillis, l.HookCommand)),
	})
	if err != nil {
		return err
	}
	if chosen := l.TakeFlag("-e", "--extensions"); len(chosen) > 0 {
		for _, name := range append(slices.DeleteFunc(chosen, func(name string) bool { return name == "none" }), "ackit") {
			l.AppendArgs("--extensions=" + name)
		}
	}
	// The variable stands for the whole home directory, in which Gemini also finds skills and .env.
	l.Setenv("GEMINI_CLI_HOME", filepath.Dir(view))
	if filepath.Dir(view) == home {
		return nil
	}
	return linkEntries(home, filepath.Dir(view), ".gemini")
}

type geminiRequest struct {
	Messages []integrations.Message `json:"messages"`
}

func decodeGemini(payload []byte, event *integrations.Event) error {
	var p struct {
		Request geminiRequest `json:"llm_request"`
	}
	if err := errors.Join(decodeClaudeStyle(payload, event), json.Unmarshal(payload, &p)); err != nil {
		return err
	}
	event.Messages = renameRole(p.Request.Messages, "model", "assistant")
	if len(event.Messages) > 0 {
		const end = "</session_context>"
		if preamble, _, found := strings.Cut(promptText(event.Messages[0].Content), end); found {
			event.Preamble = preamble + end
		}
	}
	return nil
}

func renameRole(messages []integrations.Message, from, to string) []integrations.Message {
	messages = slices.Clone(messages)
	for i := range messages {
		if messages[i].Role == from {
			messages[i].Role = to
		}
	}
	return messages
}

type geminiReply struct {
	Decision string       `json:"decision,omitempty"`
	Reason   string       `json:"reason,omitempty"`
	Notice   string       `json:"systemMessage,omitempty"`
	Specific geminiOutput `json:"hookSpecificOutput,omitzero"`
}

type geminiOutput struct {
	Event   string        `json:"hookEventName"`
	Context string        `json:"additionalContext,omitempty"`
	Request geminiRequest `json:"llm_request,omitzero"`
}

func encodeGemini(event integrations.Event, answer integrations.Answer) integrations.Reply {
	reply := geminiReply{Notice: answer.Notice}
	switch {
	case answer.Deny != "":
		reply.Decision, reply.Reason = "deny", answer.Deny
	case event.Kind == integrations.Request && (answer.Messages != nil || answer.Context != ""):
		reply.Specific = geminiOutput{Event: event.Name, Request: geminiRequest{geminiMessages(event, answer)}}
	case answer.Context != "":
		reply.Specific = geminiOutput{Event: event.Name, Context: answer.Context}
	case answer.Notice == "":
		return integrations.Reply{}
	}
	return jsonReply(reply)
}

// geminiMessages puts the context inside the first message, since Gemini matches the messages to
// its own by position.
func geminiMessages(event integrations.Event, answer integrations.Answer) []integrations.Message {
	if answer.Messages == nil {
		answer.Messages = event.Messages
	}
	messages := renameRole(answer.Messages, "assistant", "model")
	if len(messages) > 0 && answer.Context != "" {
		messages[0].Content = encodeJSON(integrations.Paragraphs(answer.Context, promptText(messages[0].Content)), "")
	}
	return messages
}

// geminiLogins give the variable that holds the address for each kind of login, and its default.
var geminiLogins = map[string]struct{ variable, url string }{
	"gemini-api-key":              {"GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"},
	"gateway":                     {"GOOGLE_GEMINI_BASE_URL", ""},
	"oauth-personal":              {"CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com"},
	"compute-default-credentials": {"CODE_ASSIST_ENDPOINT", "https://cloudcode-pa.googleapis.com"},
	"vertex-ai":                   {"GOOGLE_VERTEX_BASE_URL", ""},
}

// geminiLoginType returns the kind of login that its settings choose, if any.
func geminiLoginType(l *integrations.Launch) (string, error) {
	var settings struct {
		Security struct{ Auth struct{ SelectedType string } }
	}
	system := cmp.Or(l.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), "/etc/gemini-cli/settings.json")
	for _, file := range []string{"~/.gemini/settings.json", ".gemini/settings.json", system} {
		if err := readJSONSettings(l, file, &settings); err != nil {
			return "", err
		}
	}
	return settings.Security.Auth.SelectedType, nil
}

// loginGemini lends the API key that /auth saved. A Google login is in a file that it can read.
func loginGemini(l *integrations.Launch, vault integrations.Vault) error {
	const variable = "GEMINI_API_KEY"
	kind, err := geminiLoginType(l)
	if err != nil || kind != "gemini-api-key" || l.Getenv(variable) != "" {
		return err
	}
	saved, err := vault.Keyring("gemini-cli-api-key", "default-api-key")
	var login struct{ Token struct{ AccessToken string } }
	if json.Unmarshal([]byte(saved), &login) != nil || login.Token.AccessToken == "" {
		return err
	}
	upstream, err := dotenvVariable(l, ".gemini", geminiLogins[kind].variable)
	if err != nil {
		return err
	}
	l.Setenv(variable, vault.Lend(login.Token.AccessToken, "X-Goog-Api-Key", httpsHost(cmp.Or(upstream, geminiLogins[kind].url))))
	return nil
}

func routeGemini(l *integrations.Launch) error {
	kind, err := geminiLoginType(l)
	if err != nil {
		return err
	}
	login, ok := geminiLogins[kind]
	if !ok {
		// It would take the gateway's variable for a choice of login, and refuse to start.
		return errors.New("its settings name no login; choose one with /auth")
	}
	upstream, err := dotenvVariable(l, ".gemini", login.variable)
	if err != nil {
		return err
	}
	if upstream = cmp.Or(upstream, login.url); upstream == "" {
		return errors.New("it works out the address by itself; give it in " + login.variable)
	}
	return routeVariable(l, login.variable, upstream)
}
