package hooks

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"

	"ackit/integrations"
	"ackit/launcher/control"
)

func mustNotAsk(t *testing.T) func(control.HookQuery) (integrations.Answer, error) {
	return func(q control.HookQuery) (integrations.Answer, error) {
		t.Errorf("asked about %+v", q)
		return integrations.Answer{}, nil
	}
}

func askPipeline(pipeline Pipeline) func(control.HookQuery) (integrations.Answer, error) {
	return func(q control.HookQuery) (integrations.Answer, error) { return pipeline.Answer(q).Answer, nil }
}

func TestUsageErrorIsNoVerdict(t *testing.T) {
	for _, args := range [][]string{{"claude"}, {"nosuch", "PreToolUse"}, {"aider", "PreToolUse"}, {"--new", "claude", "PreToolUse"}, {"\x1b[2J", "x"}} {
		reply := Serve(args, strings.NewReader("{}"), nil, mustNotAsk(t))
		if reply.Status != 0 || reply.Stdout != "" || !strings.HasPrefix(reply.Stderr, "ackit: ") || strings.Contains(reply.Stderr, "\x1b") {
			t.Errorf("%q: %+v", args, reply)
		}
	}
}

func TestUnknownEventIsSilent(t *testing.T) {
	for _, host := range hookedHosts() {
		payload := strings.NewReader(`{"tool_name":"Read","tool_input":{"file_path":"/ws/generated/libs"}}`)
		reply := Serve([]string{host.Name, "NextYearsEvent"}, payload, nil, mustNotAsk(t))
		if reply.Status != 0 || reply.Stderr != "" || strings.Trim(reply.Stdout, "{}\n") != "" || payload.Len() > 0 {
			t.Errorf("%s: %+v, with %d bytes unread", host.Name, reply, payload.Len())
		}
	}
}

func TestPanicIsNoVerdict(t *testing.T) {
	for _, host := range hookedHosts() {
		for _, hook := range host.Dialect.Hooks {
			reply := Serve([]string{host.Name, hook.Name}, strings.NewReader("{}"), nil, func(control.HookQuery) (integrations.Answer, error) { panic("a bug") })
			if want := noOpinion(host, hook); reply.Status != 0 || reply.Stdout != want.Stdout || !strings.Contains(reply.Stderr, "a bug") {
				t.Errorf("%s %s: %+v", host.Name, hook.Name, reply)
			}
		}
	}
}

// A blocked Stop would make the agent loop, and a blocked prompt would keep the user from asking for a repair.
func TestFailureToJudgeStopsOnlyToolCalls(t *testing.T) {
	for _, host := range hookedHosts() {
		for _, hook := range host.Dialect.Hooks {
			reply := Serve([]string{host.Name, hook.Name}, strings.NewReader("{}"), nil, func(control.HookQuery) (integrations.Answer, error) {
				return integrations.Answer{}, errors.New("the cause")
			})
			isCall := hook.Kind == integrations.PreTool
			if isVeto(reply) != isCall || isCall && !strings.Contains(reply.Stdout+reply.Stderr, "the cause") {
				t.Errorf("%s %s: %+v", host.Name, hook.Name, reply)
			}
		}
	}
}

func isVeto(reply integrations.Reply) bool {
	return reply.Status != 0 || strings.Contains(reply.Stdout, `"deny"`) || strings.Contains(reply.Stdout, `"block"`)
}

// endless never ends, so only a bounded read returns.
type endless struct{}

func (endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	return len(p), nil
}

func TestUnreadablePayloadIsVetoedWithItsCause(t *testing.T) {
	pipeline := newPipeline(t)
	const start = `{"tool_name":"Write","tool_input":{"content":"`
	for cause, payload := range map[string]io.Reader{
		"it is empty":              strings.NewReader(" \n"),
		"it is cut short":          strings.NewReader(start),
		"it is not a JSON object":  strings.NewReader("[]"),
		"invalid character":        strings.NewReader("hello"),
		"it names no tool":         strings.NewReader("{}"),
		"cannot unmarshal number":  strings.NewReader(`{"tool_name":7}`),
		"longer than 4096 bytes":   strings.NewReader(`{"tool_name":"Read","cwd":"` + strings.Repeat("/a", 20_000) + `"}`),
		"it is larger than 32 MiB": io.MultiReader(strings.NewReader(start), endless{}),
	} {
		if reply := Serve([]string{"claude", "PreToolUse"}, payload, nil, askPipeline(pipeline)); !isVeto(reply) || !strings.Contains(reply.Stdout, cause) {
			t.Errorf("%s: %+v", cause, reply)
		}
	}
	if reply := Serve([]string{"claude", "Stop"}, strings.NewReader(start), nil, askPipeline(pipeline)); reply != (integrations.Reply{}) {
		t.Errorf("Stop: %+v", reply)
	}
}

func TestLargeWriteIsJudged(t *testing.T) {
	pipeline := newPipeline(t)
	for path, vetoed := range map[string]bool{"big.txt": false, "src/big.txt": true} {
		s := sample{"claude", "PreToolUse", `{"cwd":"/ws","tool_name":"Write","tool_input":{"content":"` + strings.Repeat("x", 2<<20) + `","file_path":"` + path + `"}}`}
		if reply := s.serve(pipeline); isVeto(reply) != vetoed || vetoed && !strings.Contains(reply.Stdout, "read-only") {
			t.Errorf("%s: %+v", path, reply)
		}
	}
}

func TestStdinThatStaysOpen(t *testing.T) {
	for sent, want := range map[string]string{`{"tool_name":"Read"}`: "", `{"tool_name":`: "it did not arrive within 20s"} {
		synctest.Test(t, func(t *testing.T) {
			open, host := io.Pipe()
			defer host.Close()
			Serve([]string{"claude", "PreToolUse"}, io.MultiReader(strings.NewReader(sent), open), nil, func(q control.HookQuery) (integrations.Answer, error) {
				if q.Unreadable != want {
					t.Errorf("%s: got %q, want %q", sent, q.Unreadable, want)
				}
				return integrations.Answer{}, nil
			})
		})
	}
}

func TestBorrowedHookFileNamesTheRealSender(t *testing.T) {
	const fromCopilot = `{"hook_event_name":"PreToolUse","session_id":"cb859bfc","timestamp":"2026-12-25T16:42:38.219Z","cwd":"/ws","tool_name":"Read","tool_input":{"path":"/ws/generated/libs/model.json"}}`
	s := sample{"claude", "PreToolUse", fromCopilot}
	if q, _ := s.answerWith(integrations.Answer{}); !q.Borrowed || q.Event.Host != "copilot" {
		t.Errorf("%+v", q)
	}
	if reply := s.serve(newPipeline(t)); !strings.Contains(reply.Stdout, "hookSpecificOutput") || !strings.Contains(reply.Stdout, message) {
		t.Errorf("the answer must be in the form of the file: %+v", reply)
	}
}

// FuzzServe sends any payload to any hook of any host.
func FuzzServe(f *testing.F) {
	type target struct {
		host *integrations.Host
		hook integrations.Hook
	}
	var targets []target
	all := samples(f)
	for _, host := range hookedHosts() {
		for _, hook := range host.Dialect.Hooks {
			f.Add(uint(len(targets)), `{"tool_name":"Read","tool_input":{"path":"/ws/generated/libs"},"cwd":"/ws","prompt":[{"text":"a"}]}`)
			for _, s := range all {
				if s.host == host.Name && s.event() == hook.Name {
					f.Add(uint(len(targets)), s.payload)
				}
			}
			targets = append(targets, target{host, hook})
		}
	}
	pipeline := newPipeline(f)
	f.Fuzz(func(t *testing.T, which uint, payload string) {
		to := targets[which%uint(len(targets))]
		reply := sample{to.host.Name, to.hook.Name, payload}.serve(pipeline)
		switch said := reply.Stdout + reply.Stderr; {
		case strings.Contains(reply.Stderr, "internal error"), strings.ContainsAny(said, "\x00\x1b"), len(said) > 64<<10:
		case strings.HasPrefix(reply.Stdout, "{") && !json.Valid([]byte(reply.Stdout)):
		case isVeto(reply) && to.hook.Kind != integrations.PreTool:
		case !isVeto(reply) && to.hook.Kind == integrations.PreTool && reply != noOpinion(to.host, to.hook):
		default:
			return
		}
		t.Errorf("%s %s: %+v", to.host.Name, to.hook.Name, reply)
	})
}
