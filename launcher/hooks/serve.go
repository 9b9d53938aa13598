package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"ackit/guard/fsutil"
	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/launcher/control"
)

const (
	// MaxPayloadBytes is far above the largest file that a model writes in one call.
	MaxPayloadBytes = 32 << 20
	// maxDirBytes is the longest path that the kernel takes.
	maxDirBytes = 4096
	// readLimit ends the wait for a host that neither finishes its payload nor closes stdin.
	readLimit = 20 * time.Second
)

// Serve handles the arguments HOST EVENT [FLAG...]. Hosts take exit statuses for verdicts, so
// whatever goes wrong in ackit itself is told on stderr, with the host's way of having no opinion.
// Unknown flags are passed over: a newer ackit may have written the command.
func Serve(args []string, stdin io.Reader, environ []string, ask func(control.HookQuery) (integrations.Answer, error)) (reply integrations.Reply) {
	if len(args) < 2 {
		return integrations.Reply{Stderr: "ackit: usage: ackit hook HOST EVENT"}
	}
	host, err := hosts.Lookup(args[0])
	if err == nil && host.Dialect == nil {
		err = fmt.Errorf("%s has no hooks", host.Title)
	}
	if err != nil {
		return integrations.Reply{Stderr: "ackit: " + err.Error()}
	}
	hook, known := host.Dialect.Hook(args[1])
	q := control.HookQuery{
		Event: integrations.Event{Host: host.Name, Name: args[1], Kind: hook.Kind, TakesContext: hook.Context},
		Wired: slices.Contains(args[2:], integrations.WiredFlag),
	}
	reply = host.Dialect.Encode(q.Event, integrations.Answer{})
	defer func() {
		if cause := recover(); cause != nil {
			reply.Stderr = InternalError(cause)
		}
	}()

	// The payload is read even for an unknown event, so that the host's write does not fail.
	readQuery(&q, host, stdin, environ)
	if !known {
		return reply
	}
	answer, err := ask(q)
	if err != nil {
		answer = cannotJudge(q.Event, err)
	}
	return host.Dialect.Encode(q.Event, answer)
}

// InternalError describes a recovered panic for the user.
func InternalError(cause any) string {
	return fsutil.Printable(fmt.Sprint("ackit: internal error, so this hook has no opinion: ", cause))
}

func readQuery(q *control.HookQuery, host *integrations.Host, stdin io.Reader, environ []string) {
	payload, err := readPayload(stdin)
	if err == nil {
		err = host.Dialect.Decode(payload, &q.Event)
	}
	if err == nil && q.Event.Kind == integrations.PreTool && q.Event.Tool == "" {
		err = errors.New("it names no tool")
	}
	if len(q.Event.Dir) > maxDirBytes {
		q.Event.Dir, err = "", fmt.Errorf("its working directory is longer than %d bytes", maxDirBytes)
	}
	if err != nil {
		q.Unreadable = fmt.Sprintf("%.200s", err)
	}
	q.Event.Dir, _ = filepath.Abs(q.Event.Dir)
	if sender := hosts.Borrower(host, payload, environ); sender != nil && !q.Wired {
		q.Event.Host, q.Borrowed = sender.Name, true
	}
}

// readPayload returns as soon as one JSON object is complete.
func readPayload(stdin io.Reader) (json.RawMessage, error) {
	var payload json.RawMessage
	limited := &io.LimitedReader{R: stdin, N: MaxPayloadBytes}
	done := make(chan error, 1)
	go func() { done <- json.NewDecoder(limited).Decode(&payload) }()
	select {
	case <-time.After(readLimit):
		return nil, fmt.Errorf("it did not arrive within %v", readLimit)
	case err := <-done:
		switch {
		case err != nil && limited.N == 0:
			return nil, fmt.Errorf("it is larger than %d MiB", MaxPayloadBytes>>20)
		case errors.Is(err, io.EOF):
			return nil, errors.New("it is empty")
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.New("it is cut short")
		case err == nil && !bytes.HasPrefix(payload, []byte("{")):
			return nil, errors.New("it is not a JSON object")
		}
		return payload, err
	}
}

// cannotJudge stops a tool call, which may be a forbidden one. Any other event goes ahead.
func cannotJudge(event integrations.Event, cause error) integrations.Answer {
	text := "ackit: " + fsutil.Printable(cause.Error())
	if event.Kind == integrations.PreTool {
		return integrations.Answer{Deny: text + "\nThis call could not be checked, and was not run. Tell the user; do not work around it."}
	}
	if event.Kind == integrations.SessionStart || event.Kind == integrations.Prompt {
		return integrations.Answer{Notice: text}
	}
	return integrations.Answer{}
}
