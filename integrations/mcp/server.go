// Package mcp offers the controlled tools over the Model Context Protocol: the file operations of
// guard/files, and one tool for each of the policy's tasks.
package mcp

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"ackit/guard"
	"ackit/guard/files"
)

// maxMessageBytes leaves room for the largest content, escaped, and to refuse more in words.
const maxMessageBytes = 64 << 20

const instructions = "These tools read and change the workspace within the user's policy. Paths are relative to the workspace. " +
	"A refusal says why, and what to use instead: do not retry it or work around it. " +
	"A task that a note calls `ackit task NAME` is the tool context_NAME."

// A Server serves one policy.
type Server struct {
	Policy  *guard.Policy
	Version string
	// Strict takes the arguments away from every task.
	Strict  bool
	RunTask TaskRunner
}

// Serve speaks with one client, until it hangs up or ctx ends.
func (s Server) Serve(ctx context.Context, in io.ReadCloser, out io.WriteCloser) error {
	server := sdk.NewServer(&sdk.Implementation{Name: "ackit", Version: s.Version}, &sdk.ServerOptions{
		Instructions: instructions, Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}},
	})
	box := toolbox{server, s.Policy, ctx}
	box.addFileTools(files.Workspace{Policy: s.Policy})
	for _, task := range s.Policy.Tasks {
		box.addTask(task, s.RunTask, task.AllowArgs != "" && !s.Strict)
	}
	writer := &lockedWriter{WriteCloser: out}
	reader := &lineFilter{Closer: in, in: bufio.NewReader(in), out: writer}
	err := server.Run(ctx, &sdk.IOTransport{Reader: reader, Writer: writer, MaxLineLength: -1})
	if err == nil || ctx.Err() != nil || errors.Is(err, io.EOF) {
		return nil
	}
	return fmt.Errorf("the MCP session broke off: %w", err)
}

type toolbox struct {
	server  *sdk.Server
	policy  *guard.Policy
	serving context.Context // the SDK lets calls outlive it
}

// add registers a tool. The SDK derives its schema from In, and refuses what does not fit.
func add[In any](box toolbox, tool sdk.Tool, run func(context.Context, In) (string, error)) {
	sdk.AddTool(box.server, &tool, func(ctx context.Context, request *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		ctx, cancel := context.WithCancel(context.WithValue(ctx, requestKey{}, request))
		defer cancel()
		defer context.AfterFunc(box.serving, cancel)()
		text, err := run(ctx, in)
		if err != nil {
			text = box.withToolNames(err.Error())
		}
		return &sdk.CallToolResult{IsError: err != nil, Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, nil
	})
}

type requestKey struct{}

// withToolNames points a refusal at the tasks' tools, since the model may have no shell.
func (box toolbox) withToolNames(note string) string {
	for _, task := range box.policy.Tasks {
		note = strings.ReplaceAll(note, "`ackit task "+task.Name+"`", taskTool(task.Name))
	}
	return note
}
