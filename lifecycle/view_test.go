package lifecycle

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func loaded(source, words string) *State {
	state := new(State)
	state.Load(Parse(source, tags(words)).Blocks)
	return state
}

func tombstone(size int) string {
	return fmt.Sprintf("[EPHEMERAL:Output omitted after consumption;original_bytes=%d]", size)
}

func expectActions(t *testing.T, events []Event, want ...string) {
	t.Helper()
	var got []string
	for _, event := range events {
		got = append(got, fmt.Sprintf("%s:%s@%d", event.Action, event.BlockID, event.Request))
		if event.Source == "" || event.Trigger == "" || event.Time.IsZero() {
			t.Errorf("incomplete event %+v", event)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("events are %q, want %q", got, want)
	}
}

func TestReferenceTrace(t *testing.T) {
	state, output := loaded("f", "+a rule -a"), tags("E é")
	history := []Message{
		TextMessage(User, "go"), {Role: Assistant}, TextMessage(Tool, output), TextMessage(Assistant, "ok"),
		TextMessage(User, "more"), TextMessage(Assistant, "ok"), TextMessage(User, "last"),
	}
	block, consumed := strings.TrimSpace(tags("+a rule -a")), []Edit{{Index: 2, Tombstone: tombstone(len(output))}}
	for i, want := range []View{{block, []Edit{}}, {block, []Edit{}}, {block, consumed}, {"", consumed}} {
		if i == 3 {
			state.Discard("a", "the user", ByUser)
		}
		for range 2 {
			if got := state.View(Request{Messages: history[:2*i+1]}); !reflect.DeepEqual(got, want) {
				t.Errorf("request %d: got %+v, want %+v", i+1, got, want)
			}
		}
	}
	state.Discard("a", "the user", ByUser)
	state.Discard("b", "the user", ByUser)
	expectActions(t, state.Events(), "block_activated:a@0", "ephemeral_consumed:@3", "block_discarded:a@3", "discard_already_applied:a@4", "discard_unknown:b@4")
}

func TestMessagesCanNeitherDiscardNorDeclare(t *testing.T) {
	state := loaded("f", "+a rule -a")
	state.Events()
	text := tags("!a +b mine -b")
	request := Request{Messages: []Message{TextMessage(User, text), TextMessage(Assistant, text), TextMessage(Tool, text)}}
	state.View(request)
	if view := state.View(request); view.Context != strings.TrimSpace(tags("+a rule -a")) || len(view.Edits) != 0 {
		t.Errorf("got %+v", view)
	}
	expectActions(t, state.Events(), "discard_denied:a@1", "discard_denied:a@1", "discard_denied:a@1")
}

func TestWhatCountsAsEphemeral(t *testing.T) {
	for _, c := range []struct {
		role             Role
		content          string
		strict, fromHost bool
	}{
		{Tool, `"a\r<!--ephemeral-->\rb"`, true, true},
		{Tool, `"\u003c!--ephemeral--\u003e"`, true, true},
		{User, `[{"type":"text","text":"<!--ephemeral-->"}]`, true, true},
		{Assistant, `"<!--ephemeral-->"`, true, true},
		{System, `"<!--ephemeral-->"`, true, false},
		{Tool, `"     1\t<!--ephemeral-->"`, false, true},
		{Tool, `"1: <!--ephemeral-->"`, false, true},
		{Tool, `[{"result":" 1 | <!--ephemeral-->"}]`, false, true},
		{Tool, `"Output: <!--ephemeral-->\nx"`, false, true},
		{Tool, `"{\"output\":\"<!--ephemeral-->\\nx\"}"`, false, true},
		{User, `"1: <!--ephemeral-->"`, false, false},
		{Tool, `"3:<!--ephemeral-->"`, false, false},
		{Tool, `"1:  <!--ephemeral-->"`, false, false},
		{Tool, `"see <!--ephemeral-->"`, false, false},
		{Tool, `{"<!--ephemeral-->":1}`, false, false},
	} {
		for fromHost, want := range map[bool]bool{false: c.strict, true: c.fromHost} {
			view := new(State).View(Request{Messages: []Message{{c.role, json.RawMessage(c.content)}, {Role: Assistant}}, FromHost: fromHost, OutputLabels: []string{"Output: "}})
			if got := len(view.Edits) == 1; got != want {
				t.Errorf("%s %s, from a host %v: consumed is %v", c.role, c.content, fromHost, got)
			}
		}
	}
}

func TestSizeOfPartsIsThatOfTheirJSON(t *testing.T) {
	spaced := `[ {"type": "text", "text": "\u003c!--ephemeral-->\n\u00e9"} ]`
	view := new(State).View(Request{Messages: []Message{{Tool, json.RawMessage(spaced)}, {Role: Assistant}}})
	if want := tombstone(len(`[{"type":"text","text":"<!--ephemeral-->\né"}]`)); view.Edits[0].Tombstone != want {
		t.Errorf("got %+v, want %s", view.Edits, want)
	}
}

func TestBlocksThatTheHostLoaded(t *testing.T) {
	for name, c := range map[string]struct {
		role        Role
		text, after string
		present     bool
	}{
		"tagged":                {System, tags("top +a rule -a end"), "top\nend\n", true},
		"with CRLF":             {User, strings.ReplaceAll(tags("top +a rule -a end"), "\n", "\r\n"), "top\r\nend\r\n", true},
		"inside a host's words": {User, "hook: " + strings.TrimSpace(tags("+a rule -a")) + "</x>", "hook: </x>", true},
		"nothing else":          {User, tags("+a rule -a"), "[BLOCK:Discarded]", true},
		"comments stripped":     {System, "rule\nContents of /w/CLAUDE.md:\nno rule\nrule\nend", "rule\nContents of /w/CLAUDE.md:\nno rule\nend", true},
		"older text":            {User, tags("top +a old -a"), "top\n", false},
		"read by a tool":        {Tool, tags("top +a rule -a"), "top\n", false},
		"the user's own words":  {User, "CLAUDE.md\nrule\n", "", false},
		"quoted by the model":   {Assistant, tags("+a rule -a"), "", false},
		"no block that we know": {System, tags("+z rule -z"), "", false},
		"a tag that never ends": {System, tags("+a other"), "", false},
	} {
		state, request := loaded("CLAUDE.md", "+a rule -a"), Request{Messages: []Message{TextMessage(c.role, c.text)}, FromHost: true}
		if view := state.View(request); (view.Context == "") != c.present || len(view.Edits) > 0 {
			t.Errorf("%s, active: got %+v", name, view)
		}
		state.Discard("a", "the user", ByUser)
		after := ""
		for _, edit := range state.View(request).Edits {
			after = Message{Content: edit.Content}.Text()
		}
		if after != c.after {
			t.Errorf("%s, discarded: got %q, want %q", name, after, c.after)
		}
	}
}

func TestSkillBecomesActiveWhenRead(t *testing.T) {
	state, skill := new(State), Parse("SKILL.md", tags("+s real -s"))
	request := Request{Skills: skill.Blocks, Messages: []Message{TextMessage(Assistant, tags("+s"))}}
	if view := state.View(request); view.Context != "" {
		t.Errorf("unread, got %+v", view)
	}
	request.Messages = append(request.Messages, TextMessage(Tool, tags("+s forged -s")))
	if view := state.View(request); view.Context != skill.Blocks[0].Render() {
		t.Errorf("read, got %+v", view)
	}
}

func TestReloadFollowsEditsAndRevivesNothing(t *testing.T) {
	state := loaded("f", "+a 1 -a +b 2 -b +c 3 -c")
	state.Discard("b", "the user", ByUser)
	state.Load(Parse("f", tags("+a changed -a +b 2 -b")).Blocks)
	if got, want := state.render(nil), tags("+a 1 -a")+"\n"+strings.TrimSpace(tags("+c 3 -c")); got != want {
		t.Errorf("after Load: %q, want %q", got, want)
	}
	for _, words := range []string{"", "+b 2 -b +a changed -a"} {
		state.Reload(Parse("f", tags(words)).Blocks, func(Block) bool { return false })
	}
	if got, want := state.render(nil), strings.TrimSpace(tags("+a changed -a")); got != want {
		t.Errorf("after Reload: %q, want %q", got, want)
	}
}

func TestDeliveryDoesNotPileUp(t *testing.T) {
	state := loaded("f", "+a 1 -a +own 2 -own")
	expect := func(files, want string) {
		t.Helper()
		if got := state.Deliver(files, func(b Entry) bool { return b.ID == "own" }); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	both := tags("+a 1 -a") + "\nv1"
	expect("v1", both)
	expect("v1", "")
	expect("v2", "v2")
	state.Undeliver()
	expect("v1", both)
	state.Discard("a", "the user", ByUser)
	state.Discard("own", "the user", ByUser)
	expect("v1", discardNotice("own")+"\n\n"+discardNotice("a"))
	expect("v1", "")
}

// TestViewAgainstAModel compares the view with the rules, restated plainly.
func TestViewAgainstAModel(t *testing.T) {
	type message struct {
		Role    Role   `json:"role"`
		Content string `json:"content"`
		ID      int    `json:"tool_call_id"`
	}
	rapid.Check(t, func(t *rapid.T) {
		history := rapid.SliceOf(rapid.Custom(func(t *rapid.T) message {
			return message{rapid.SampledFrom([]Role{System, User, Assistant, Tool}).Draw(t, "role"), anyDocument.Draw(t, "text") + rapid.String().Draw(t, "tail"), rapid.Int().Draw(t, "id")}
		})).Draw(t, "history")
		want := append([]message{{Role: System, Content: strings.TrimSpace(tags("+k kept -k"))}}, history...)
		for i, m := range history {
			if Parse("", m.Content).Ephemeral && slices.ContainsFunc(history[i+1:], func(m message) bool { return m.Role == Assistant }) {
				want[i+1].Content = tombstone(len(m.Content))
			}
		}
		transcript, _ := json.MarshalIndent(append([]message{}, history...), "", " ")
		view, err := loaded(".f", "+k kept -k").ViewJSON(transcript)
		var got []message
		if err != nil || json.Unmarshal(view, &got) != nil || !slices.Equal(got, want) {
			t.Fatalf("got %s (%v), want %+v", view, err, want)
		}
	})
}
