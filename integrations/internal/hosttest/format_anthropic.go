//go:build hosts && linux

package hosttest

import (
	"encoding/json"
	"maps"
)

func decodeAnthropic(r *Request) error {
	var body struct {
		Stream   bool
		System   json.RawMessage
		Tools    []struct{ Name string }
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
		r.Tools = append(r.Tools, tool.Name)
	}
	r.add("system", body.System)
	for _, message := range body.Messages {
		var blocks []struct {
			Type          string
			Text, Content json.RawMessage
		}
		if json.Unmarshal(message.Content, &blocks) != nil {
			r.add(message.Role, message.Content)
		}
		for _, block := range blocks {
			if block.Type == "tool_result" {
				r.add("tool", block.Content)
			} else {
				r.add(message.Role, block.Text)
			}
		}
	}
	return nil
}

func encodeAnthropic(r response) {
	blocks, stop := []object{}, "end_turn"
	if r.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": r.Text})
	}
	for i, call := range r.Calls {
		blocks, stop = append(blocks, object{"type": "tool_use", "id": r.id("toolu", i), "name": call.Tool, "input": call.args()}), "tool_use"
	}
	usage := object{"input_tokens": 10, "output_tokens": 10}
	message := object{"id": r.id("msg", 0), "type": "message", "role": "assistant", "model": "m", "content": blocks, "stop_reason": stop, "usage": usage}
	if !r.request.stream {
		r.whole(message)
		return
	}
	message["content"], message["stop_reason"] = []object{}, nil
	r.event(object{"type": "message_start", "message": message})
	for i, block := range blocks {
		start, delta := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": block["text"]}
		if block["type"] == "tool_use" {
			start, delta = maps.Clone(block), object{"type": "input_json_delta", "partial_json": compact(block["input"])}
			start["input"] = object{}
		}
		r.event(object{"type": "content_block_start", "index": i, "content_block": start})
		r.event(object{"type": "content_block_delta", "index": i, "delta": delta})
		r.event(object{"type": "content_block_stop", "index": i})
	}
	r.event(object{"type": "message_delta", "delta": object{"stop_reason": stop}, "usage": usage})
	r.event(object{"type": "message_stop"})
}
