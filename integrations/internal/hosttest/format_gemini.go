//go:build hosts && linux

package hosttest

import (
	"encoding/json"
	"strings"
)

func decodeGemini(r *Request) error {
	var body struct {
		SystemInstruction struct{ Parts json.RawMessage }
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
		Contents          []struct {
			Role  string
			Parts []struct {
				Text             json.RawMessage
				FunctionResponse struct{ Response json.RawMessage }
			}
		}
	}
	if err := json.Unmarshal(r.Body, &body); err != nil {
		return err
	}
	r.stream = strings.HasSuffix(r.Path, ":streamGenerateContent")
	for _, tool := range body.Tools {
		for _, function := range tool.FunctionDeclarations {
			r.Tools = append(r.Tools, function.Name)
		}
	}
	r.add("system", body.SystemInstruction.Parts)
	for _, content := range body.Contents {
		for _, part := range content.Parts {
			switch {
			case content.Role == "model":
				r.add("assistant", part.Text)
			case part.FunctionResponse.Response != nil:
				r.add("tool", part.FunctionResponse.Response)
			default:
				r.add("user", part.Text)
			}
		}
	}
	return nil
}

func encodeGemini(r response) {
	var parts []object
	if r.Text != "" {
		parts = append(parts, object{"text": r.Text})
	}
	for _, call := range r.Calls {
		parts = append(parts, object{"functionCall": object{"name": call.Tool, "args": call.args()}})
	}
	body := object{
		"candidates":    []object{{"index": 0, "finishReason": "STOP", "content": object{"role": "model", "parts": parts}}},
		"usageMetadata": object{"promptTokenCount": 10, "candidatesTokenCount": 10, "totalTokenCount": 20},
	}
	if r.request.stream {
		r.event(body)
	} else {
		r.whole(body)
	}
}
