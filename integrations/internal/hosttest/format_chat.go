//go:build hosts && linux

package hosttest

import (
	"encoding/json"
	"fmt"
)

func decodeChat(r *Request) error {
	var body struct {
		Stream   bool
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content json.RawMessage
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.stream = body.Stream
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, tool.Function.Name)
	}
	for _, message := range body.Messages {
		r.add(message.Role, message.Content)
	}
	return nil
}

func encodeChat(r response) {
	message, finish := object{"role": "assistant", "content": r.Text}, "stop"
	var calls []object
	for i, call := range r.Calls {
		function := object{"name": call.Tool, "arguments": compact(call.args())}
		calls = append(calls, object{"index": i, "id": r.id("call", i), "type": "function", "function": function})
		message["tool_calls"], finish = calls, "tool_calls"
	}
	completion := func(kind string, choice object) object {
		choice["index"] = 0
		return object{
			"id": r.id("chatcmpl", 0), "object": kind, "created": 1, "model": "m", "choices": []object{choice},
			"usage": object{"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20},
		}
	}
	if !r.request.stream {
		r.whole(completion("chat.completion", object{"message": message, "finish_reason": finish}))
		return
	}
	r.event(completion("chat.completion.chunk", object{"delta": message, "finish_reason": nil}))
	r.event(completion("chat.completion.chunk", object{"delta": object{}, "finish_reason": finish}))
	fmt.Fprint(r, "data: [DONE]\n\n")
}
