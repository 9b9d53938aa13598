//go:build hosts && linux

package hosttest

import (
	"cmp"
	"encoding/json"
	"strings"
)

func decodeResponses(r *Request) error {
	type tool struct{ Type, Name string }
	var body struct {
		Stream       bool
		Instructions json.RawMessage
		Tools        []tool
		Input        []struct {
			Type, Role      string
			Content, Output json.RawMessage
			Tools           []tool
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.stream = body.Stream
	r.add("system", body.Instructions)
	for _, item := range body.Input {
		body.Tools = append(body.Tools, item.Tools...)
		switch {
		case strings.HasSuffix(item.Type, "_output"):
			r.add("tool", item.Output)
		case strings.HasSuffix(item.Type, "_call"):
			r.add("assistant", nil)
		case item.Content != nil:
			r.add(cmp.Or(item.Role, "user"), item.Content)
		}
	}
	for _, tool := range body.Tools {
		r.Tools = append(r.Tools, cmp.Or(tool.Name, tool.Type))
	}
	return nil
}

func encodeResponses(r response) {
	items := []object{}
	if r.Text != "" {
		content := []object{{"type": "output_text", "text": r.Text, "annotations": []object{}}}
		items = append(items, object{"type": "message", "id": r.id("msg", 0), "role": "assistant", "status": "completed", "content": content})
	}
	for i, call := range r.Calls {
		item := object{"id": r.id("fc", i), "call_id": r.id("call", i), "name": call.Tool, "status": "completed"}
		if call.Text != "" {
			item["type"], item["input"] = "custom_tool_call", call.Text
		} else {
			item["type"], item["arguments"] = "function_call", compact(call.args())
		}
		if call.Namespace != "" {
			item["namespace"] = call.Namespace
		}
		items = append(items, item)
	}
	whole := func(status string, output []object) object {
		return object{
			"id": r.id("resp", 0), "object": "response", "created_at": 1, "model": "m", "status": status, "output": output,
			"usage": object{"input_tokens": 10, "output_tokens": 10, "total_tokens": 20},
		}
	}
	if !r.request.stream {
		r.whole(whole("completed", items))
		return
	}
	r.event(object{"type": "response.created", "response": whole("in_progress", []object{})})
	for i, item := range items {
		r.event(object{"type": "response.output_item.added", "output_index": i, "item": item})
		r.event(object{"type": "response.output_item.done", "output_index": i, "item": item})
	}
	r.event(object{"type": "response.completed", "response": whole("completed", items)})
}
