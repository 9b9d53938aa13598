package gateway

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"ackit/integrations/hosts"
	"ackit/lifecycle"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line can still choose another
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

const source = "<!--BLOCK_ID:on-->\nACTIVE\n<!--/BLOCK_ID:on-->\n<!--BLOCK_ID:off-->\nDISCARDED\n<!--/BLOCK_ID:off-->\n"

func loadBlocks(state *lifecycle.State) {
	if state.Blocks == nil {
		state.Load(lifecycle.Parse("AGENTS.md", source).Blocks)
		state.Discard("off", "the user", lifecycle.ByUser)
	}
}

// withBlocks views a request in a session with one active block and one discarded.
func withBlocks(request lifecycle.Request) (lifecycle.View, error) {
	var state lifecycle.State
	loadBlocks(&state)
	return state.View(request), nil
}

func withoutBlocks(request lifecycle.Request) (lifecycle.View, error) {
	return new(lifecycle.State).View(request), nil
}

func rewrite(f *format, body string, view Viewer) (string, error) {
	c, err := f.read([]byte(body), "", hosts.InstructionsOpenings())
	if err != nil {
		return "", err
	}
	result, err := c.rewrite(view)
	out := bytes.Join(result.pieces, nil)
	if len(out) != len(body)-result.saved+result.added {
		return "", fmt.Errorf("saved %d and added %d, but %d bytes became %d", result.saved, result.added, len(body), len(out))
	}
	return string(out), err
}

var placeholders = strings.NewReplacer(
	"$ONCE", `<!--ephemeral-->\nlog`,
	"$GONE", "[EPHEMERAL:Output omitted after consumption;original_bytes=20]",
	"$SIZE", "[EPHEMERAL:Output omitted after consumption;original_bytes=",
	"$ON", `<!--BLOCK_ID:on-->\nACTIVE\n<!--/BLOCK_ID:on-->`,
	"$OFF", `<!--BLOCK_ID:off-->\nDISCARDED\n<!--/BLOCK_ID:off-->\n`,
)

// sides expands a case in which «before¦after» marks each change.
func sides(marked string) (before, after string) {
	for i, piece := range strings.Split(strings.ReplaceAll(placeholders.Replace(marked), "»", "«"), "«") {
		old, changed := piece, piece
		if i%2 == 1 {
			old, changed, _ = strings.Cut(piece, "¦")
		}
		before, after = before+old, after+changed
	}
	return before, after
}

var cases = []struct {
	format       *format
	name, marked string
}{
	{&anthropic, "tool loop", `{"model":"m", "temperature":1.0,
	"system":[{"type":"text","text":"You are\u2026","cache_control":{"type":"ephemeral"}}«¦,{"type":"text","text":"$ON"}»],
	"messages":[
	{"role":"user","content":[{"type":"text","text":"<system-reminder>\nAGENTS.md\n«DISCARDED\n¦»$ONCE"},{"type":"text","text":"«$ONCE¦$GONE»"}]},
	{"role":"assistant","content":[{"type":"thinking","thinking":"$ONCE","signature":"c2ln"},{"type":"tool_use","id":"1","name":"w","input":{"text":"$ONCE"}}]},
	{"role":"user","content":[{"type":"tool_result","tool_use_id":"1","content":"«$ONCE¦$GONE»","is_error":true},
		{"type":"tool_result","tool_use_id":"2","content":«[{"type":"text","text":"$ONCE"},{"type":"image"}]¦"$SIZE65]"»,"cache_control":{"type":"ephemeral"}},
		{"type":"tool_result","tool_use_id":"3","content":"kept"},{"type":"tool_result","tool_use_id":"4"}]},
	{"role":"assistant","content":"ok"},
	{"role":"user","content":[{"type":"tool_result","tool_use_id":"5","content":"$ONCE"}]}]}`},
	{&anthropic, "prefill", `{"messages":[{"role":"user","content":"$ONCE"},{"role":"assistant","content":"{"}]«¦,"system":"$ON"»}`},
	{&anthropic, "system edited and extended", `{"system":"\u003c\n«$OFF¦»end«¦\n\n$ON»","messages":[]}`},
	{&anthropic, "block already there", `{"system":"$ON","messages":[]}`},
	{&anthropic, "whole list", `{"system":"$ON","messages":[{"role":"user","content":«[{"type":"text","text":"$ONCE"},{"type":"image"}]¦[{"type":"text","text":"$SIZE65]"}]»},
	{"role":"assistant","content":[]},{"role":"user","content":"x"}]}`},

	{&chat, "tool loop", `{"messages":[{"role":"developer","content":"$ONCE\n«$OFF¦\n\n$ON»"},{"role":"user","content":"go"},
	{"role":"assistant","content":null,"tool_calls":[{"id":"1","function":{"arguments":"$ONCE"}}]},
	{"role":"tool","tool_call_id":"1","content":"«\u003c!--ephemeral--\u003e\nlog¦$GONE»"},
	{"role":"tool","tool_call_id":"2","content":«[{"type":"text","text":"$ONCE"}]¦"$SIZE48]"»},
	{"role":"assistant","tool_calls":[]},{"role":"tool","content":"$ONCE"}]}`},
	{&chat, "no system message", `{"messages":[«¦{"role":"system","content":"$ON"},»{"role":"user","content":"go"}]}`},
	{&chat, "system in parts", `{"messages":[{"role":"system","content":[{"type":"text","text":"«$OFF¦[BLOCK:Discarded]»"}«¦,{"type":"text","text":"$ON"}»]}]}`},
	{&chat, "cache breakpoint", `{"messages":[{"role":"system","content":"$ON"},
	{"role":"tool","content":[{"type":"text","text":"«$ONCE¦$GONE»","prompt_cache_breakpoint":{"mode":"explicit"}}]},
	{"role":"assistant","content":"ok"},{"role":"user","content":"go"}]}`},

	{&responses, "tool loop", `{"instructions":"Be brief","prompt_cache_key":"k","input":[{"role":"developer","content":"x"},
	«¦{"type":"message","role":"developer","content":[{"type":"input_text","text":"$ON"}]},»{"type":"message","role":"user","content":[{"type":"input_text","text":"# AGENTS.md instructions\n«$OFF¦»$ONCE"}]},
	{"type":"reasoning","encrypted_content":"e30="},{"type":"function_call","call_id":"1","arguments":"$ONCE"},
	{"type":"function_call_output","call_id":"1","output":"«$ONCE¦$GONE»"},
	{"type":"custom_tool_call_output","call_id":"2","output":«[{"type":"input_text","text":"$ONCE"}]¦"$SIZE54]"»},
	{"type":"function_call_output","output":[{"type":"input_text","text":"«$ONCE¦$GONE»","prompt_cache_breakpoint":{"mode":"explicit"}}]},
	{"type":"shell_call_output","output":[{"stdout":"«$ONCE¦$GONE»","stderr":"kept"}]},
	{"type":"computer_call_output","output":{"text":"$ONCE"}},
	{"type":"message","role":"assistant","content":[{"type":"output_text","text":"$ONCE"}]},{"type":"custom_tool_call","call_id":"3"},
	{"type":"custom_tool_call_output","call_id":"3","output":"$ONCE"}]}`},
	{&responses, "plain input", `{"input":"go","instructions":«null¦"$ON"»}`},
	{&responses, "history at the provider", `{"previous_response_id":"r","input":[{"role":"user","content":"go"}]«¦,"instructions":"$ON"»}`},

	{&gemini, "tool loop", `{"contents":[{"role":"user","parts":[{"text":"<session_context>\n«$OFF¦»"},{"text":"go"}]},
	{"role":"model","parts":[{"text":"$ONCE","thoughtSignature":"c2ln"},{"functionCall":{"name":"f","args":{"a":"$ONCE"}}}]},
	{"role":"user","parts":[{"functionResponse":{"id":"1","name":"f","response":{"output":"«$ONCE¦$GONE»"}}},
		{"function_response":{"name":"f","response":«{"result":"$ONCE"}¦{"output":"$SIZE34]"}»}}]},
	{"role":"model","parts":[{"functionCall":{"name":"f"}}]},
	{"role":"user","parts":[{"functionResponse":{"name":"f","response":{"output":"$ONCE"}}}]}],
	"systemInstruction":{"parts":[{"text":"Be brief"}«¦,{"text":"$ON"}»]}}`},
	{&gemini, "Code Assist", `{"model":"m","request":{"contents":[]«¦,"systemInstruction":{"parts":[{"text":"$ON"}]}»}}`},
	{&gemini, "one part", `{"system_instruction":{"parts":{"text":"x«¦\n\n$ON»"}},"contents":[]}`},
	{&gemini, "cached content", `{"cachedContent":"c","contents":[«¦{"role":"user","parts":[{"text":"$ON"}]}»]}`},
}

func TestOnlyTheMarkedBytesChange(t *testing.T) {
	for _, c := range cases {
		before, want := sides(c.marked)
		if got, err := rewrite(c.format, before, withBlocks); err != nil || got != want {
			t.Errorf("%s, %s: %v\n got %s\nwant %s", c.format.name, c.name, err, got, want)
		}
	}
}

// A dialect writes a conversation in one format; each %s is a JSON string.
var dialects = map[*format]struct{ request, user, assistant, tool string }{
	&anthropic: {`{"system":"s", "messages":[%s]}`, `{"role":"user","content":%s}`, `{"role":"assistant","content":[{"type":"thinking","thinking":%s}]}`,
		`{"role":"user","content":[{"type":"tool_result","content":%s}]}`},
	&chat: {`{"messages":[%s],"n":1e0}`, `{"role":"user","content":%s}`, `{"role":"assistant","tool_calls":[{"function":{"arguments":%s}}]}`,
		`{"content":%s,"role":"tool"}`},
	&responses: {`{"input":[%s]}`, `{"role":"user","content":%s}`, `{"type":"function_call","arguments":%s}`, `{"type":"function_call_output","output":%s}`},
	&gemini: {`{"contents":[%s]}`, `{"parts":[{"text":%s,"cache_control":0}]}`, `{"role":"model","parts":[{"text":%s,"thought":true}]}`,
		`{"role":"user","parts":[{"functionResponse":{"response":{"output":%s}}}]}`},
}

func TestRewritingAgainstAModel(t *testing.T) {
	line := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{lifecycle.EphemeralTag, " " + lifecycle.EphemeralTag, `\"`, "<!--DISCARD_BLOCK:on-->"}))
	for _, f := range formats {
		d := dialects[f]
		rapid.Check(t, func(t *rapid.T) {
			var sent, want, consumed []string
			for _, shape := range append(rapid.SliceOf(rapid.SampledFrom([]string{d.user, d.assistant, d.tool})).Draw(t, "roles"), d.tool) {
				text := strings.Join(rapid.SliceOfN(line, 0, 3).Draw(t, "lines"), "\n")
				quoted, _ := json.Marshal(text)
				message := fmt.Sprintf(shape, quoted)
				sent, want, consumed = append(sent, message), append(want, message), append(consumed, message)
				if shape == d.assistant {
					copy(want, consumed)
				} else if lifecycle.Parse("", text).Ephemeral {
					consumed[len(consumed)-1] = fmt.Sprintf(shape, fmt.Sprintf(`"[EPHEMERAL:Output omitted after consumption;original_bytes=%d]"`, len(text)))
				}
			}
			separator := rapid.SampledFrom([]string{",", " ,\r\n\t"}).Draw(t, "separator")
			body := func(messages []string) string { return fmt.Sprintf(d.request, strings.Join(messages, separator)) }
			if got, err := rewrite(f, body(sent), withoutBlocks); err != nil || got != body(want) {
				t.Fatalf("%v\n got %s\nwant %s", err, got, body(want))
			}
		})
	}
}

func FuzzRewrite(f *testing.F) {
	for _, c := range cases {
		before, _ := sides(c.marked)
		f.Add(before)
	}
	for _, odd := range []string{
		`{"system":{"a":"$OFF"},"instructions":["$OFF"],"messages":[1,null,{"content":7}],"input":[[]],"contents":["x"]}`,
		`{"messages":[{"role":"system","content":{"text":"$OFF"}}],"systemInstruction":"$OFF","contents":[{"parts":[{"functionResponse":1}]}]}`,
	} {
		f.Add(placeholders.Replace(odd))
	}
	f.Fuzz(func(t *testing.T, body string) {
		for _, format := range formats {
			if _, err := format.read([]byte(body), "", hosts.InstructionsOpenings()); err != nil {
				continue
			}
			viewed, err := rewrite(format, body, withBlocks)
			if err != nil || json.Valid([]byte(body)) && !json.Valid([]byte(viewed)) || !strings.Contains(viewed, "BLOCK_ID:on") && !strings.Contains(body, "AGENTS.md") {
				t.Fatalf("%s: %v: %s", format.name, err, viewed)
			}
			if same, err := rewrite(format, body, withoutBlocks); err != nil || same != body && !strings.Contains(body, "!--") {
				t.Fatalf("%s: changed for no reason (%v): %s", format.name, err, same)
			}
		}
	})
}
