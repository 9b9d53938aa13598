//go:build hosts && linux

package hosttest

import "maps"

// Ripgrep is for agents that would otherwise download it.
var Ripgrep = Install{Conda: []string{"ripgrep"}}

// tool makes calls that vary in one argument.
func tool(name, key string, fixed ...Args) func(string) Call {
	return func(value string) Call {
		args := Args{key: value}
		for _, more := range fixed {
			maps.Copy(args, more)
		}
		return Call{Tool: name, Args: args}
	}
}

func writeTool(name, pathKey, contentKey string) func(path, content string) Call {
	return func(path, content string) Call {
		return Call{Tool: name, Args: Args{pathKey: path, contentKey: content}}
	}
}

func delegateTool(name, key string, fixed Args) func(string) []Step {
	return func(prompt string) []Step { return []Step{Calls(tool(name, key, fixed)(prompt))} }
}
