package hooks

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"ackit/integrations"
)

// What the vendors of the hosts that can't be run say about their hook files and replies. Nothing
// here comes from ackit's own types, and a key that a vendor does not name is an error.

type vendor struct {
	events string
	// load reads a hook file, given its path, and returns each event's command.
	load func(path string, content []byte) (commands, error)
	hear func(event string, reply integrations.Reply) (hearing, error)
}

type commands map[string]string

// A hearing is what a host makes of a reply.
type hearing struct {
	refusal, context string // as the model gets them
	approves         bool
}

const claudeLikeEvents = "SessionStart UserPromptSubmit PreToolUse PostToolUse Stop "

var vendors = map[string]vendor{
	"cursor": {
		"sessionStart sessionEnd preToolUse postToolUse postToolUseFailure subagentStart subagentStop beforeSubmitPrompt preCompact stop",
		loadCursor, hearCursor,
	},
	"kiro":     {claudeLikeEvents + "SessionEnd agentSpawn userPromptSubmit preToolUse postToolUse stop", loadKiro, hearStatus},
	"kimi-cli": {claudeLikeEvents + "PostToolUseFailure SessionEnd SubagentStart SubagentStop", loadKimi, hearStatus},
	"windsurf": {claudeLikeEvents + "SessionEnd pre_user_prompt pre_read_code pre_write_code pre_run_command", loadWindsurf, hearWindsurf},
	"qoder": {
		claudeLikeEvents + "PostToolUseFailure SessionEnd SubagentStart SubagentStop", loadSettings,
		func(event string, reply integrations.Reply) (hearing, error) {
			return hearClaudeLike(event, reply, "deny")
		},
	},
	"workbuddy": {
		claudeLikeEvents, loadSettings,
		func(event string, reply integrations.Reply) (hearing, error) { return hearClaudeLike(event, reply, "") },
	},
	"antigravity": {"SessionStart PreToolUse PostToolUse PreInvocation PostInvocation Stop", loadAntigravity, hearAntigravity},
	"hermes":      {"pre_tool_call post_tool_call pre_llm_call post_llm_call on_session_start on_session_end", loadHermes, hearHermes},
}

func decodeStrictly[T any](text string) (value T, err error) {
	if text == "" {
		return value, nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	return value, err
}

func require(err error, holds bool, what string) error {
	if err == nil && !holds {
		return fmt.Errorf("the vendor requires %s", what)
	}
	return err
}

type handler struct {
	Type, Command string
	Timeout       int
}

type group struct {
	Matcher string
	Hooks   []handler
}

func commandsOf[T any](events map[string][]T, command func(T) string) commands {
	all := commands{}
	for event, entries := range events {
		all[event] = command(entries[0])
	}
	return all
}

func (h handler) command() string { return h.Command }
func (g group) command() string   { return g.Hooks[0].Command }

func loadSettings(_ string, content []byte) (commands, error) {
	file, err := decodeStrictly[struct{ Hooks map[string][]group }](string(content))
	return commandsOf(file.Hooks, group.command), err
}

func loadCursor(_ string, content []byte) (commands, error) {
	file, err := decodeStrictly[struct {
		Version int
		Hooks   map[string][]handler
	}](string(content))
	return commandsOf(file.Hooks, handler.command), require(err, file.Version == 1, "version 1")
}

func loadWindsurf(path string, content []byte) (commands, error) {
	switch {
	case strings.HasSuffix(path, "/hooks.v1.json"):
		events, err := decodeStrictly[map[string][]group](string(content))
		return commandsOf(events, group.command), err
	case strings.HasSuffix(path, "/hooks.json"):
		type entry struct{ Command string }
		file, err := decodeStrictly[struct{ Hooks map[string][]entry }](string(content))
		return commandsOf(file.Hooks, func(e entry) string { return e.Command }), err
	}
	return loadSettings(path, content)
}

func loadKiro(path string, content []byte) (commands, error) {
	if strings.Contains(path, "/agents/") {
		type entry struct {
			Command, Matcher string
			Timeout          int `json:"timeout_ms"`
		}
		file, err := decodeStrictly[struct {
			Name             string
			Tools, Resources []string
			Hooks            map[string][]entry
		}](string(content))
		return commandsOf(file.Hooks, func(e entry) string { return e.Command }), require(err, file.Name != "", "a name")
	}
	file, err := decodeStrictly[struct {
		Version string
		Hooks   []struct {
			Name, Trigger string
			Timeout       int
			Action        struct{ Type, Command string }
		}
	}](string(content))
	all := commands{}
	for _, hook := range file.Hooks {
		all[hook.Trigger], err = hook.Action.Command, require(err, hook.Name != "" && hook.Action.Type == "command", "a name and a type")
	}
	return all, require(err, file.Version == "v1", `version "v1"`)
}

func loadAntigravity(_ string, content []byte) (commands, error) {
	file, err := decodeStrictly[map[string]struct {
		PreToolUse    []group
		PreInvocation []handler
	}](string(content))
	all := commands{}
	for _, named := range file {
		all["PreToolUse"], all["PreInvocation"] = named.PreToolUse[0].command(), named.PreInvocation[0].Command
	}
	return all, err
}

func loadKimi(_ string, content []byte) (commands, error) {
	var file struct {
		Hooks []struct {
			Event, Command string
			Timeout        int
		}
	}
	err := toml.NewDecoder(strings.NewReader(string(content))).DisallowUnknownFields().Decode(&file)
	all := commands{}
	for _, hook := range file.Hooks {
		all[hook.Event], err = hook.Command, require(err, 1 <= hook.Timeout && hook.Timeout <= 600, "a timeout of 1 to 600")
	}
	return all, err
}

func loadHermes(_ string, content []byte) (commands, error) {
	type entry struct {
		Command string
		Timeout int
	}
	var file struct{ Hooks map[string][]entry }
	decoder := yaml.NewDecoder(strings.NewReader(string(content)))
	decoder.KnownFields(true)
	err := decoder.Decode(&file)
	for _, entries := range file.Hooks {
		err = require(err, entries[0].Timeout <= 300, "a timeout of at most 300")
	}
	return commandsOf(file.Hooks, func(e entry) string { return e.Command }), err
}

func hearStatus(_ string, reply integrations.Reply) (hearing, error) {
	if reply.Status == 2 {
		return hearing{refusal: reply.Stderr}, nil
	}
	return hearing{context: reply.Stdout}, require(nil, reply.Status == 0, "status 0 or 2")
}

// hearClaudeLike is given the host's own decision for a refusal, if it has one.
func hearClaudeLike(event string, reply integrations.Reply, refuse string) (hearing, error) {
	if reply.Status != 0 {
		return hearStatus(event, reply)
	}
	said, err := decodeStrictly[struct {
		Decision, Reason   string
		HookSpecificOutput *struct{ HookEventName, AdditionalContext string }
	}](reply.Stdout)
	heard := hearing{refusal: said.Reason, approves: said.Decision != "" && said.Decision != refuse}
	if specific := said.HookSpecificOutput; specific != nil {
		heard.context, err = specific.AdditionalContext, require(err, specific.HookEventName == event, "the event's name")
	}
	return heard, err
}

func hearWindsurf(event string, reply integrations.Reply) (hearing, error) {
	if strings.HasPrefix(event, "pre_") {
		return hearStatus(event, reply)
	}
	return hearClaudeLike(event, reply, "block")
}

func hearCursor(event string, reply integrations.Reply) (hearing, error) {
	switch event {
	case "preToolUse":
		said, err := decodeStrictly[struct {
			Permission string
			ToUser     string `json:"user_message"`
			ToModel    string `json:"agent_message"`
		}](reply.Stdout)
		return hearing{refusal: said.ToModel, approves: reply.Stdout != "" && said.Permission != "deny"}, err
	case "beforeSubmitPrompt":
		said, err := decodeStrictly[struct{ Continue bool }](reply.Stdout)
		return hearing{}, require(err, said.Continue, "continue")
	}
	said, err := decodeStrictly[struct {
		Context string `json:"additional_context"`
	}](reply.Stdout)
	return hearing{context: said.Context}, err
}

func hearAntigravity(event string, reply integrations.Reply) (heard hearing, err error) {
	if event == "PreToolUse" {
		said, err := decodeStrictly[struct{ Decision, Reason string }](reply.Stdout)
		if said.Decision == "deny" {
			heard.refusal = said.Reason
		}
		heard.approves = said.Decision != "" && said.Decision != "deny"
		return heard, require(err, reply.Status == 0 && (said.Decision != "" || reply.Stdout == ""), "status 0, and a decision or silence")
	}
	said, err := decodeStrictly[struct {
		InjectSteps []struct{ UserMessage string }
	}](reply.Stdout)
	for _, step := range said.InjectSteps {
		heard.context += step.UserMessage
	}
	return heard, err
}

func hearHermes(_ string, reply integrations.Reply) (hearing, error) {
	said, err := decodeStrictly[struct{ Action, Message, Context string }](reply.Stdout)
	return hearing{refusal: said.Message, context: said.Context}, require(err, (said.Action == "block") == (said.Message != ""), "a message with each block")
}
