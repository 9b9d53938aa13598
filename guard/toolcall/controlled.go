package toolcall

import "strings"

// Controlled returns the name of the controlled tool that c calls, without what a host puts before
// the tools of the MCP server "ackit". Any other tool's name is returned as it is.
func (c Call) Controlled() string {
	for _, prefix := range []string{"mcp__ackit__", "ackit-"} {
		if name, found := strings.CutPrefix(c.Tool, prefix); found {
			return name
		}
	}
	return c.Tool
}

// AsNative restates a call of a controlled file tool as one of a host's own, so that whatever
// watches those sees it too. Its paths start from the workspace. Other calls stay as they are.
func (c Call) AsNative(workspace string) Call {
	native, found := map[string]Kind{
		"context_read": Read, "context_grep": Grep, "context_find": Glob, "context_list": List,
		"context_create": Write, "context_overwrite": Write,
		"context_edit": Edit, "context_delete": Edit, "context_move": Edit,
	}[c.Controlled()]
	if found {
		c.Tool, c.Dir = string(native), workspace
	}
	return c
}
