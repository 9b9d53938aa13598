package hosts

import (
	"encoding/json"
	"errors"
	"fmt"

	"ackit/guard"
	"ackit/guard/toolcall"
	"ackit/integrations"
)

var hermes = &integrations.Host{
	Name:     "hermes",
	Title:    "Hermes Agent",
	Packages: []string{"hermes-agent"},
	Agent: guard.Agent{
		Programs:    []string{"hermes"},
		State:       []string{"~/.hermes/"},
		Control:     []string{"~/.hermes/{plugins,hooks,hermes-agent,cron,scripts,bin,node}", ".hermes/plugins"},
		Watched:     []string{"~/.hermes/{config.yaml,shell-hooks-allowlist.json,.env,profiles}"},
		Logins:      []string{"~/.hermes/{auth.json,.env}"},
		Transcripts: []string{"~/.hermes/{sessions,state.db*,logs}"},
		Needs:       providerKeys,
	},
	Network:  integrations.Network{AnyProvider: true, Settings: []string{"~/.hermes/config.yaml"}},
	Moves:    map[string]string{"HERMES_HOME": "~/.hermes"},
	Adapt:    keepChosenLogins("~/.hermes/config.yaml"),
	Programs: integrations.ProgramSettings{Keys: []string{"hooks", "hooks_auto_accept", "mcp_servers", "plugins", "terminal", "**.command"}},
	Tools: toolcall.Names{
		toolcall.Read:      {"read_file"},
		toolcall.Grep:      {"search_files"},
		toolcall.Write:     {"write_file"},
		toolcall.Patch:     {"patch"},
		toolcall.Shell:     {"terminal"},
		toolcall.Delegate:  {"delegate_task"},
		toolcall.WebSearch: {"web_search"},
		toolcall.Indirect:  {"tool_call"},
	},
	Dialect: &integrations.Dialect{Hooks: hermesHooks, Decode: decodeHermes, Encode: noticeOnStderr(encodeHermes)},
	Install: integrations.Installation{
		Hooks:        []integrations.HookFile{{Place: integrations.Place{User: "~/.hermes/config.yaml"}, Format: integrations.YAML, Content: hermesHooksFile}},
		Skills:       integrations.Place{User: "~/.hermes/skills"},
		Instructions: integrations.Place{Project: "AGENTS.md"},
		NextStep:     "Start Hermes once in a terminal and approve ackit's hooks; `hermes hooks list` shows them.",
	},
}

var hermesHooks = []integrations.Hook{
	{Name: "on_session_start", Kind: integrations.SessionStart},
	{Name: "pre_llm_call", Kind: integrations.Prompt, Context: true},
	{Name: "pre_tool_call", Kind: integrations.PreTool},
	{Name: "post_tool_call", Kind: integrations.PostTool},
}

func hermesHooksFile(ackit string) []byte {
	const longestTimeout = 300
	content := []byte("hooks:\n")
	for _, hook := range hermesHooks {
		command := quoted(integrations.InstalledCommand(ackit, "hermes")(hook.Name))
		content = fmt.Appendf(content, "  %s:\n    - command: %s\n      timeout: %d\n", hook.Name, command, longestTimeout)
	}
	return content
}

func decodeHermes(payload []byte, event *integrations.Event) error {
	var p struct {
		Extra struct {
			Prompt json.RawMessage `json:"user_message"`
			Result json.RawMessage `json:"result"`
		}
	}
	err := errors.Join(decodeClaudeStyle(payload, event), json.Unmarshal(payload, &p))
	event.Prompt, event.Output = promptText(p.Extra.Prompt), p.Extra.Result
	return err
}

func encodeHermes(event integrations.Event, answer integrations.Answer) integrations.Reply {
	if answer.Deny != "" && event.Kind == integrations.PreTool {
		return jsonReply(map[string]string{"action": "block", "message": answer.Deny})
	}
	// A prompt can't be stopped, so the model is told instead.
	if context := integrations.Paragraphs(answer.Deny, answer.Context); context != "" && event.Kind == integrations.Prompt {
		return jsonReply(map[string]string{"context": context})
	}
	return integrations.Reply{}
}
