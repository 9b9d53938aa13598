package hosts

import (
	"bytes"
	"embed"
	"fmt"

	"ackit/integrations"
)

// Some hosts take no hook commands, only code. Each gets a shim that calls `ackit hook`, and all
// the shims speak one dialect. For the request view and discards they call the lifecycle directly.

//go:embed shims/*.js
var shims embed.FS

// The hosts that are built with Bun and OpenTUI write these at each start.
const (
	bunCache    = "~/.bun/install/cache/"
	openTUIData = "~/.local/share/opentui/"
)

var pluginDialect = &integrations.Dialect{
	Hooks: []integrations.Hook{
		{Name: "SessionStart", Kind: integrations.SessionStart, Context: true},
		{Name: "UserPromptSubmit", Kind: integrations.Prompt, Context: true},
		{Name: "PreToolUse", Kind: integrations.PreTool},
		{Name: "PostToolUse", Kind: integrations.PostTool, Context: true},
	},
	Decode: decodeClaudeStyle,
	Encode: func(_ integrations.Event, answer integrations.Answer) integrations.Reply {
		return jsonReply(pluginReply{answer.Deny, answer.Context, answer.Notice})
	},
}

type pluginReply struct {
	Deny    string `json:"deny,omitempty"`
	Context string `json:"context,omitempty"`
	Notice  string `json:"notice,omitempty"`
}

// A plugin is the module that one host loads.
type plugin struct {
	host  string
	shims []string
	// export ends the module, where the shims leave that out.
	export string
}

// source joins the shims and their client. Each hook is called with the flags.
func (p plugin) source(ackit string, flags ...string) []byte {
	literal := func(value any) []byte { return bytes.TrimSpace(encodeJSON(value, "")) }
	source := fmt.Appendf(nil, "// Written by ackit, which replaces it on update.\nconst program = %s;\nconst host = %s;\nconst flags = %s;\n",
		literal(ackit), literal(p.host), literal(append([]string{}, flags...)))
	for _, name := range append([]string{"client.js"}, p.shims...) {
		shim, err := shims.ReadFile("shims/" + name)
		if err != nil {
			panic(err) // the names are constants
		}
		source = append(append(source, '\n'), shim...)
	}
	if p.export != "" {
		source = fmt.Appendf(source, "\nexport default %s;\n", p.export)
	}
	return source
}

// wired is the plugin for one launch.
func (p plugin) wired(l *integrations.Launch) []byte {
	return p.source(l.Ackit, integrations.WiredFlag)
}

// installed is the plugin that `ackit install` writes.
func (p plugin) installed(place integrations.Place) integrations.HookFile {
	return integrations.HookFile{Place: place, Format: integrations.JavaScript, Owned: true, Content: func(ackit string) []byte { return p.source(ackit) }}
}
