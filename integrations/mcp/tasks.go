package mcp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// Prefix starts the name of every controlled tool.
const Prefix = "context_"

// Of a long output, the model gets the first errors and the closing summary.
const (
	headBytes = 48 << 10
	tailBytes = 16 << 10
)

// A TaskRunner runs a task. An error means that it was not run.
type TaskRunner func(ctx context.Context, name string, args []string, progress func(string)) (TaskResult, error)

// A TaskResult is what the model may be told of a run.
type TaskResult struct {
	Output, Verdict string
	Succeeded       bool
}

// taskTool names a task's tool. No two tools get the same name.
func taskTool(task string) string {
	if slices.Contains(fileTools, task) || strings.HasPrefix(task, "task_") {
		return Prefix + "task_" + task
	}
	return Prefix + task
}

// Tools names every tool that a policy gives.
func Tools(policy *guard.Policy) (names []string) {
	for _, name := range fileTools {
		names = append(names, Prefix+name)
	}
	for _, task := range policy.Tasks {
		names = append(names, taskTool(task.Name))
	}
	return names
}

type argsInput struct {
	Args []string `json:"args,omitempty" jsonschema:"arguments to add to the command"`
}

func (box toolbox) addTask(task guard.Task, runTask TaskRunner, takesArgs bool) {
	run := func(ctx context.Context, args []string) (string, error) {
		result, err := runTask(ctx, task.Name, args, progressReporter(ctx))
		if err != nil {
			return "", err
		}
		text := abridge(result.Output) + result.Verdict
		if !result.Succeeded {
			return "", errors.New(text)
		}
		return text, nil
	}
	tool := sdk.Tool{Name: taskTool(task.Name), Description: fmt.Sprintf("Run the project's fixed task %q (%.200s). It may use guarded files that you can't read.",
		task.Name, fsutil.Printable(strings.Join(append([]string{task.Executable}, task.Args...), " ")))}
	if !takesArgs {
		add(box, tool, func(ctx context.Context, _ struct{}) (string, error) { return run(ctx, nil) })
		return
	}
	tool.Description += " Each of args must match " + fsutil.Printable(task.AllowArgs)
	add(box, tool, func(ctx context.Context, in argsInput) (string, error) { return run(ctx, in.Args) })
}

// progressReporter passes progress to a client that asked for it.
func progressReporter(ctx context.Context) func(string) {
	request, steps := ctx.Value(requestKey{}).(*sdk.CallToolRequest), 0.0
	return func(text string) {
		if token := request.Params.GetProgressToken(); token != nil {
			steps++
			_ = request.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: steps, Message: text}) // the result follows anyway
		}
	}
}

func abridge(output string) string {
	if len(output) <= headBytes+tailBytes {
		return output
	}
	head, tail := strings.ToValidUTF8(output[:headBytes], ""), strings.ToValidUTF8(output[len(output)-tailBytes:], "")
	return fmt.Sprintf("%s\n[%d bytes of output are left out here]\n%s", head, len(output)-len(head)-len(tail), tail)
}
