package mcp

import (
	"context"
	"errors"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"ackit/guard/files"
	"ackit/guard/fsutil"
)

type (
	readInput struct {
		Path   string `json:"path"`
		Offset uint32 `json:"offset,omitempty" jsonschema:"the first line, counted from 1"`
		Limit  uint32 `json:"limit,omitempty" jsonschema:"how many lines: 200 by default, at most 1000"`
	}
	grepInput struct {
		Pattern    string `json:"pattern" jsonschema:"a regular expression in RE2 syntax"`
		Glob       string `json:"glob,omitempty" jsonschema:"search only the files that match this, such as *.go"`
		Literal    bool   `json:"literal,omitempty" jsonschema:"take the pattern as plain text"`
		IgnoreCase bool   `json:"ignoreCase,omitempty"`
		scope
	}
	findInput struct {
		Pattern string `json:"pattern" jsonschema:"a glob such as *.go or src/**/*.ts"`
		scope
	}
	scope struct {
		Path  string `json:"path,omitempty" jsonschema:"where to look; the workspace by default"`
		Limit uint32 `json:"limit,omitempty" jsonschema:"how many results: 200 by default, at most 1000"`
	}
	contentInput struct {
		Path    string `json:"path"`
		Content string `json:"content" jsonschema:"the whole text, at most 2 MiB"`
	}
	editInput struct {
		Path    string `json:"path"`
		OldText string `json:"oldText" jsonschema:"text that occurs exactly once in the file"`
		NewText string `json:"newText"`
	}
	deleteInput struct {
		Path string `json:"path"`
	}
	moveInput struct {
		Path        string `json:"path"`
		Destination string `json:"destination" jsonschema:"the new path, which must not exist"`
	}
)

// fileTools are the names, after the prefix, that a task can't take.
var fileTools = []string{"read", "grep", "find", "list", "create", "overwrite", "edit", "delete", "move"}

func (box toolbox) addFileTools(w files.Workspace) {
	add(box, reading("read", "Read lines of a UTF-8 text file."),
		func(_ context.Context, in readInput) (string, error) {
			text, err := w.Read(in.Path, int(in.Offset), int(in.Limit))
			if text == "" {
				text = "[the file is empty]\n"
			}
			return text, err
		})
	add(box, reading("grep", "Search text files for a pattern. Returns path:line:text. Guarded paths are left out."),
		func(ctx context.Context, in grepInput) (string, error) {
			return w.Grep(ctx, files.Query{Pattern: in.Pattern, Path: in.Path, Glob: in.Glob, Literal: in.Literal, IgnoreCase: in.IgnoreCase, Limit: int(in.Limit)})
		})
	add(box, reading("find", "Find files and directories by a glob. Guarded paths are left out."),
		func(ctx context.Context, in findInput) (string, error) {
			return w.Find(ctx, in.Pattern, in.Path, int(in.Limit))
		})
	add(box, reading("list", "List one directory. Guarded paths are left out."),
		func(ctx context.Context, in scope) (string, error) { return w.List(ctx, in.Path, int(in.Limit)) })

	add(box, changing("create", "Create a new file in an existing directory. It never replaces a file."),
		func(_ context.Context, in contentInput) (string, error) {
			return done("created", in.Path, w.Create(in.Path, in.Content))
		})
	add(box, changing("overwrite", "Replace the whole content of an existing file. It never creates one."),
		func(_ context.Context, in contentInput) (string, error) {
			return done("overwrote", in.Path, w.Overwrite(in.Path, in.Content))
		})
	add(box, changing("edit", "Replace the one occurrence of oldText in a file. With none or several, nothing changes."),
		func(_ context.Context, in editInput) (string, error) {
			return done("edited", in.Path, w.Edit(in.Path, in.OldText, in.NewText))
		})
	add(box, changing("delete", "Delete a file, but no directory."),
		func(_ context.Context, in deleteInput) (string, error) {
			return done("deleted", in.Path, w.Delete(in.Path))
		})
	add(box, changing("move", "Move or rename a file or a directory. It never replaces the destination."),
		func(_ context.Context, in moveInput) (string, error) {
			if in.Destination == "" {
				return "", errors.New("destination is empty; give the new path")
			}
			return done("moved to", in.Destination, w.Move(in.Path, in.Destination))
		})
}

func reading(name, description string) sdk.Tool {
	return sdk.Tool{Name: Prefix + name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}}
}

func changing(name, description string) sdk.Tool {
	return sdk.Tool{Name: Prefix + name, Description: description, Annotations: &sdk.ToolAnnotations{OpenWorldHint: new(false)}}
}

// done confirms a change, with no preview of it.
func done(verb, path string, err error) (string, error) {
	return verb + " " + fsutil.Printable(path), err
}
