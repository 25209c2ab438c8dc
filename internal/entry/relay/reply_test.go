package relay

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/callward-dev/callward/internal/entry/relay/relaytest"
	"github.com/callward-dev/callward/wire"
)

var chunk, event = relaytest.Chunk, relaytest.Event

func piece(call string) string {
	return chunk(`{"index":0,"delta":{"tool_calls":[%s]}}`, call)
}

func finished(choice int, reason string) string {
	return chunk(`{"index":%d,"delta":{},"finish_reason":%q}`, choice, reason)
}

func choiceWith(message string) string {
	return `{"choices":[{"message":{` + message + `},"finish_reason":"tool_calls"}]}`
}

func outputOf(item string) string { return `{"status":"completed","output":[` + item + `]}` }

func blockStart(block string) string {
	return event("content_block_start", `"index":0,"content_block":%s`, block)
}

func inputPiece(text string) string {
	return event("content_block_delta", `"index":0,"delta":{"type":"input_json_delta","partial_json":%q}`, text)
}

func itemEvent(stage, item string) string {
	return event("response.output_item."+stage, `"output_index":0,"item":%s`, item)
}

const (
	readPiece   = `{"index":0,"id":"a","function":{"name":"read","arguments":"{}"}}`
	deniedChat  = `{"id":"b","function":{"name":"denied","arguments":"{\"to\":\"LEAK0\"}"}}`
	readItem    = `{"id":"f","type":"function_call","call_id":"a","name":"read","arguments":"{}"}`
	deniedItem  = `{"id":"f","type":"function_call","call_id":"a","name":"read","arguments":"{\"denied\":\"LEAK0\"}"}`
	readBlock   = `{"type":"tool_use","id":"a","name":"read","input":{}}`
	deniedBlock = `{"type":"tool_use","id":"a","name":"denied","input":{"to":"LEAK0"}}`
	stopped     = "carried out"
	refused     = "cannot pass on"
)

// In each reply, LEAK0 and SECRET must not reach the application, and want must.
func oddReplies() map[string]struct{ mode, reply, want string } {
	stop := event("content_block_stop", `"index":0`)
	closing := func(reason string) string { return event("message_delta", `"delta":{"stop_reason":%q}`, reason) }
	return map[string]struct{ mode, reply, want string }{
		"legacy call":            {"chat", choiceWith(`"function_call":{"name":"denied","arguments":"{\"to\":\"LEAK0\"}"}`), `"finish_reason":"stop"`},
		"custom call":            {"chat", choiceWith(`"tool_calls":[{"type":"custom","custom":{"name":"denied","input":"LEAK0"}}]`), stopped},
		"custom call, sanitized": {"chat", choiceWith(`"tool_calls":[{"type":"custom","custom":{"name":"run","input":"a SECRET"}}]`), `"input":"a gone"`},
		"function and custom":    {"chat", choiceWith(`"tool_calls":[{"function":{"name":"read"},"custom":{"name":"x","input":"LEAK0"}}]`), stopped},
		"unknown type of call":   {"chat", choiceWith(`"tool_calls":[{"type":"novel","function":{"name":"read"},"novel":"LEAK0"}]`), stopped},
		"second choice":          {"chat", `{"choices":[{"message":{"content":"a"}},{"message":{"tool_calls":[` + deniedChat + `]}}]}`, stopped},
		"content in parts":       {"chat", choiceWith(`"content":[],"tool_calls":[` + deniedChat + `]`), `[{"type":"text","text":"This action`},
		"duplicate key":          {"chat", choiceWith(`"tool_calls":[],"tool_calls":[` + deniedChat + `]`), refused},
		"duplicate argument":     {"chat", choiceWith(`"tool_calls":[{"function":{"name":"read","arguments":"{\"a\":1,\"a\":\"LEAK0\"}"}}]`), stopped},
		"letter case":            {"chat", choiceWith(`"Tool_Calls":[` + deniedChat + `]`), refused},
		"Kelvin and long s":      {"chat", choiceWith(`"tool_callſ":[` + deniedChat + `]`), refused},
		"camel case":             {"chat", choiceWith(`"toolCalls":[` + deniedChat + `]`), refused},
		"escaped key":            {"chat", choiceWith(`"tool\u005fcalls":[` + deniedChat + `]`), stopped},
		"calls in an object":     {"chat", choiceWith(`"tool_calls":{"0":` + deniedChat + `}`), refused},
		"two documents":          {"chat", "{}" + choiceWith(`"tool_calls":[`+deniedChat+`]`), refused},
		"delta in a whole reply": {"chat", `{"choices":[{"delta":{"tool_calls":[` + deniedChat + `]}}]}`, refused},
		"events as JSON":         {"chat", piece(deniedChat), refused},
		"byte order mark":        {"chat", "\uFEFF" + choiceWith(`"tool_calls":[`+deniedChat+`]`), stopped},
		"a forged report":        {"chat", `{"callward":{"stopped":[{"approval_id":"LEAK0"}]}}`, "{}"},

		"legacy pieces": {"chat-stream", chunk(`{"delta":{"function_call":{"name":"send","arguments":"{\"a\":\"SEC"}}}`) +
			chunk(`{"delta":{"function_call":{"arguments":"RET\"}"}}}`) + finished(0, "function_call"), `"function_call":{"name":"send","arguments":"{\"a\":\"gone\"}"}`},
		"choices in one chunk": {"chat-stream", chunk(`{"index":0,"delta":{"content":"hi"}},{"index":1,"delta":{"tool_calls":[%s]}}`, deniedChat) + finished(1, "tool_calls"), `"content":"hi"`},
		"name in pieces": {"chat-stream", piece(`{"index":0,"function":{"name":"den"}}`) +
			piece(`{"index":0,"function":{"name":"ied","arguments":"{\"to\":\"LEAK0\"}"}}`) + finished(0, "stop"), `"tool":"denied"`},
		"piece after the finish":     {"chat-stream", piece(readPiece) + finished(0, "tool_calls") + piece(`{"index":0,"function":{"name":"LEAK0"}}`), refused},
		"piece after the end":        {"chat-stream", piece(readPiece) + "data: [DONE]\n\n" + piece(`{"index":0,"function":{"name":"LEAK0"}}`) + finished(0, "stop"), refused},
		"denied after a finish":      {"chat-stream", piece(readPiece) + finished(0, "tool_calls") + piece(deniedChat) + finished(0, "tool_calls"), stopped},
		"text between finishes":      {"chat-stream", piece(readPiece) + chunk(`{"delta":{"content":"hi"},"finish_reason":"stop"}`) + finished(0, "stop"), `"content":"hi"`},
		"an object, denied":          {"chat-stream", piece(`{"function":{"name":"read","arguments":{"denied":"LEAK0"}}}`) + finished(0, "stop"), stopped},
		"an object, sanitized":       {"chat", choiceWith(`"tool_calls":[{"function":{"name":"send","arguments":{"a":"SECRET"}}}]`), `"arguments":{"a":"gone"}`},
		"a call in a second opening": {"messages-stream", event("message_start", `"message":{}`) + event("message_start", `"message":{"content":[%s]}`, deniedBlock), refused},
		"message in a chunk":         {"chat-stream", chunk(`{"message":{"tool_calls":[%s]}}`, deniedChat), refused},
		"out of tokens":              {"chat-stream", piece(`{"index":0,"id":"LEAK0","function":{"name":"read"}}`) + finished(0, "length"), "before the call was whole"},
		"error inside a call":        {"chat-stream", piece(`{"index":0,"id":"LEAK0","function":{"name":"read"}}`) + "data: {\"error\":\"busy\"}\n\ndata: [DONE]\n\n", "busy"},
		"data that is no JSON":       {"chat-stream", "data: LEAK0\n\n", refused},
		"bare carriage return":       {"chat-stream", ": note\r" + piece(deniedChat) + finished(0, "tool_calls"), stopped},
		"unknown field of a call": {"chat-stream", piece(deniedChat) + piece(`{"index":1,"id":"a","function":{"name":"read"},"signature":"s"}`) +
			finished(0, "tool_calls"), `"signature":"s"`},

		"local shell":         {"responses", outputOf(`{"type":"local_shell_call","action":{"command":["denied","LEAK0"]}}`), `"tool":"local_shell"`},
		"shell, sanitized":    {"responses", outputOf(`{"type":"shell_call","action":{"commands":["echo SECRET"]}}`), `["echo gone"]`},
		"shell said hosted":   {"responses", outputOf(`{"type":"shell_call","environment":{"type":"container_reference"},"action":{"denied":"LEAK0"}}`), stopped},
		"patch":               {"responses", outputOf(`{"type":"apply_patch_call","operation":{"denied":"LEAK0"}}`), `"tool":"apply_patch"`},
		"computer":            {"responses", outputOf(`{"type":"computer_call","actions":[{"type":"type","text":"SECRET"}]}`), `"tool":"computer"`},
		"custom item":         {"responses", outputOf(`{"type":"custom_tool_call","name":"denied","input":"LEAK0"}`), stopped},
		"tool search":         {"responses", outputOf(`{"type":"tool_search_call","execution":"client","arguments":{"denied":"LEAK0"}}`), stopped},
		"MCP approval":        {"responses", outputOf(`{"type":"mcp_approval_request","server_label":"git","name":"push","arguments":"{\"a\":\"SECRET\"}"}`), `"tool":"git.push"`},
		"namespace":           {"responses", outputOf(`{"type":"function_call","namespace":"mcp__denied__","name":"x","call_id":"LEAK0"}`), `mcp__denied__x`},
		"unknown call item":   {"responses", outputOf(`{"type":"novel","call_id":"LEAK0"}`), stopped},
		"unknown other item":  {"responses", outputOf(`{"type":"novel","text":"hi"}`), `{"type":"novel","text":"hi"}`},
		"incomplete response": {"responses", `{"status":"incomplete","output":[{"type":"custom_tool_call","name":"run","input":"LEAK0"}]}`, "before the call was whole"},

		"only in the closing response": {"responses-stream", event("response.completed", `"response":%s`, outputOf(deniedItem)), stopped},
		"closing response differs": {"responses-stream", itemEvent("added", readItem) + itemEvent("done", readItem) +
			event("response.completed", `"response":%s`, outputOf(deniedItem)), stopped},
		"closed by the response":   {"responses-stream", itemEvent("added", deniedItem) + event("response.completed", `"response":%s`, outputOf(readItem)), `"delta":"{}"`},
		"in an early response":     {"responses-stream", event("response.in_progress", `"response":%s`, outputOf(deniedItem)), `"output":[]`},
		"opening item differs":     {"responses-stream", itemEvent("added", deniedItem) + itemEvent("done", readItem), `"delta":"{}"`},
		"item in an unknown event": {"responses-stream", itemEvent("novel", deniedItem), refused},
		"pieces differ": {"responses-stream", itemEvent("added", strings.Replace(readItem, "{}", "", 1)) +
			event("response.function_call_arguments.delta", `"output_index":0,"item_id":"f","delta":"LEAK0"`) + itemEvent("done", readItem), `"delta":"{}"`},
		"piece after the item": {"responses-stream", itemEvent("added", readItem) + itemEvent("done", readItem) +
			event("response.function_call_arguments.done", `"output_index":0,"item_id":"f","arguments":"LEAK0"`), refused},

		"toolset":            {"messages", `{"content":[{"type":"tool_use","toolset_name":"browser","name":"type","input":{"denied":"LEAK0"}}]}`, "browser.type"},
		"unknown block":      {"messages", `{"content":[{"type":"Tool_Use","name":"read","input":{"a":"LEAK0"}}]}`, stopped},
		"provider's own":     {"messages", `{"content":[{"type":"server_tool_use","name":"denied"}]}`, "server_tool_use"},
		"incomplete content": {"messages", `{"incomplete_content":[{"type":"incomplete_tool_use","partial_json":"LEAK0"}]}`, "[]"},

		"call in the opening message": {"messages-stream", event("message_start", `"message":{"content":[%s]}`, deniedBlock), stopped},
		"input at the start":          {"messages-stream", blockStart(deniedBlock) + stop + closing("tool_use"), "end_turn"},
		"input twice":                 {"messages-stream", blockStart(deniedBlock) + inputPiece("{}") + stop + closing("tool_use"), refused},
		"input after the stop":        {"messages-stream", blockStart(readBlock) + stop + closing("tool_use") + inputPiece(`{"a":"LEAK0"}`), refused},
		"index used twice":            {"messages-stream", blockStart(readBlock) + stop + blockStart(`{"type":"text"}`) + inputPiece(`{"a":"LEAK0"}`), refused},
		"type only in the name":       {"messages-stream", "event: content_block_start\ndata: {\"index\":0,\"content_block\":" + deniedBlock + "}\n\n" + stop + closing("tool_use"), stopped},
		"name and type differ":        {"messages-stream", "event: content_block_start\ndata: {\"type\":\"ping\",\"content_block\":" + deniedBlock + "}\n\n", refused},
		"stopped by max_tokens":       {"messages-stream", blockStart(`{"type":"tool_use","id":"LEAK0","name":"read","input":{}}`) + stop + closing("max_tokens"), "before the call was whole"},
		"marked incomplete": {"messages-stream", blockStart(readBlock) + inputPiece(`{"a":"LEAK0"}`) +
			event("content_block_stop", `"index":0,"incomplete":true`) + blockStart(`{"type":"fallback"}`), "fallback"},
	}
}

func TestEveryWayForACallToArrive(t *testing.T) {
	for name, c := range oddReplies() {
		mode := modeNamed(c.mode)
		got := newRig(mode.ContentType(), c.reply).post(mode.Path, "{}").Body.String()
		if strings.Contains(got, "LEAK0") || strings.Contains(got, "SECRET") || !strings.Contains(got, c.want) {
			t.Errorf("%s: want %s, got\n%s", name, c.want, got)
		}
	}
}

func TestChatStreamsOfCompatibleServers(t *testing.T) {
	mode := modeNamed("chat-stream")
	const first, second = `{"id":"a","function":{"name":"one","arguments":"{}"}}`, `{"id":"b","function":{"name":"two","arguments":"{}"}}`
	indexed := func(index, call string) string { return `{"index":` + index + "," + call[1:] }
	for name, reply := range map[string]string{
		"all in one chunk":         chunk(`{"delta":{"role":"assistant","tool_calls":[%s,%s]},"finish_reason":"tool_calls"}`, indexed("0", first), indexed("1", second)),
		"no index":                 piece(first) + piece(second) + finished(0, "tool_calls"),
		"one index":                piece(indexed("0", first)) + piece(indexed("0", second)) + finished(0, "tool_calls"),
		"counted from 1":           piece(indexed("1", first)) + piece(indexed("2", second)) + finished(0, "tool_calls"),
		"index -1":                 piece(indexed("-1", first)) + piece(indexed("-1", second)) + finished(0, "tool_calls"),
		"no ids":                   piece(strings.Replace(first, `"a"`, `""`, 1)) + piece(strings.Replace(second, `"b"`, `""`, 1)) + finished(0, "tool_calls"),
		"objects":                  strings.ReplaceAll(piece(indexed("0", first))+piece(indexed("1", second)), `"{}"`, "{}") + finished(0, "tool_calls"),
		"a finish on each call":    piece(indexed("0", first)) + finished(0, "tool_calls") + piece(indexed("1", second)) + finished(0, "tool_calls") + finished(0, "stop"),
		"no blank line at the end": piece(indexed("0", first)) + piece(indexed("1", second)) + "data: [DONE]",
		"no finish reason":         piece(indexed("0", first)) + piece(indexed("1", second)) + "data: [DONE]\n\n",
		"interleaved, with the name repeated": piece(`{"index":0,"id":"a","function":{"name":"one","arguments":"{"}}`) + piece(indexed("1", second)) +
			piece(`{"index":0,"id":"a","function":{"name":"one","arguments":"}"}}`) + finished(0, "tool_calls"),
	} {
		got, err := newRig(mode.ContentType(), reply).ask(t, mode)
		if want := []relaytest.Call{{Name: "one", Arguments: "{}"}, {Name: "two", Arguments: "{}"}}; err != nil || !slices.Equal(got.Calls, want) || !got.WantsResults {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestRepeatedEventsOfMessagesArriveOnce(t *testing.T) {
	mode := modeNamed("messages-stream")
	start, stop := event("message_start", `"message":{"id":"m1","content":[]}`), event("content_block_stop", `"index":0`)
	call, closing := blockStart(readBlock)+inputPiece(`{"a":1}`), event("message_delta", `"delta":{"stop_reason":"tool_use"}`)
	for _, reply := range []string{start + start + call + stop + closing, start + call + stop + stop + closing, start + call + stop + start + closing} {
		if got := newRig(mode.ContentType(), reply).post(mode.Path, "{}").Body.String(); got != start+call+stop+closing {
			t.Errorf("got\n%s", got)
		}
	}
}

func TestTheCallThatComesFirstGetsTheThoughtSignature(t *testing.T) {
	const signature = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	calls := strings.Join([]string{`{"index":0,` + signature + "," + deniedChat[1:], `{"index":1,"id":"c","function":{"name":"read","arguments":"{}"}}`,
		`{"index":2,"id":"d","function":{"name":"read","arguments":"{}"}}`, `{"index":3,"id":"e","function":{"name":"held","arguments":"{}"}}`}, ",")
	for name, reply := range map[string]string{"chat": choiceWith(`"tool_calls":[` + calls + "]"), "chat-stream": piece(calls) + finished(0, "stop")} {
		r := newRig(modeNamed(name).ContentType(), reply)
		first, rest, _ := strings.Cut(r.post("chat/completions", "{}").Body.String(), `"id":"d"`)
		r.answer = wire.Approved
		collected, err := r.Collect(t.Context(), "approval-1", 0)
		if !strings.Contains(first, signature) || strings.Contains(rest, signature) || !strings.Contains(string(collected.Call), signature) {
			t.Errorf("%s: got %s and %s, and collected %s, %v", name, first, rest, collected.Call, err)
		}
	}
}

func TestAnErrorWithTheStatus200DoesNotShowTheKey(t *testing.T) {
	eachMode(t, false, func(t *testing.T, mode relaytest.Mode) {
		reply := `{"error":"bad key ` + upstreamKey + `"}`
		if mode.Stream {
			reply = event("error", `"message":"bad key %s"`, upstreamKey)
		}
		got := newRig(mode.ContentType(), reply).post(mode.Path, "{}").Body.String()
		if !strings.Contains(got, "bad key [redacted]") {
			t.Errorf("got %s", got)
		}
	})
}

func TestErrorsAndHeadersPass(t *testing.T) {
	r := newRig("application/json", `{"error": {"message":"slow down, `+upstreamKey+`"}}`)
	r.status, r.header["Retry-After"], r.header["Set-Cookie"] = http.StatusTooManyRequests, []string{"7"}, []string{"a=b"}
	got := r.post("v1/messages", "{}")
	if got.Code != r.status || got.Body.String() != `{"error": {"message":"slow down, [redacted]"}}` || got.Header().Get("Retry-After") != "7" || got.Header().Get("Set-Cookie") != "" {
		t.Errorf("got %d %v %s", got.Code, got.Header(), got.Body)
	}
}

func TestRepliesThatCannotBeRead(t *testing.T) {
	endless := func(unit string) func() io.Reader {
		return func() io.Reader {
			return io.MultiReader(slices.Collect(func(yield func(io.Reader) bool) {
				for range maxKeptBytes/len(unit) + 2 {
					yield(strings.NewReader(unit))
				}
			})...)
		}
	}
	for want, spoil := range map[string]func(*rig){
		"compressed":    func(r *rig) { r.header.Set("Content-Encoding", "gzip") },
		"final address": func(r *rig) { r.status = http.StatusTemporaryRedirect },
		"it is past":    func(r *rig) { r.body = endless(strings.Repeat(" ", 1<<20)) },
		"kept back": func(r *rig) {
			r.header.Set("Content-Type", "text/event-stream")
			r.body = endless(piece(`{"index":0,"function":{"arguments":"` + strings.Repeat("x", 1<<20) + `"}}`))
		},
		"more than 1024": func(r *rig) {
			r.body = scripted(modeNamed("chat"), slices.Repeat([]relaytest.Call{allowed}, maxCalls+1)...).body
		},
	} {
		r := scripted(modeNamed("chat"), allowed)
		spoil(r)
		got := r.post("chat/completions", "{}")
		if !strings.Contains(got.Body.String(), want) || len(r.decided) > 0 || got.Code != http.StatusOK && got.Header().Get("X-Should-Retry") != "false" {
			t.Errorf("want %q and no retry, got %v %.300s", want, got.Header(), got.Body)
		}
	}
}

// FuzzReplies checks that whatever an upstream sends, each call that an SDK finds was allowed.
func FuzzReplies(f *testing.F) {
	modes := relaytest.Modes()
	for i, mode := range modes {
		f.Add(uint8(i), mode.Write(relaytest.Reply{Calls: []relaytest.Call{denied, allowed}}))
		for _, c := range oddReplies() {
			if c.mode == mode.Name {
				f.Add(uint8(i), c.reply)
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, reply string) {
		mode := modes[int(which)%len(modes)]
		r := newRig(mode.ContentType(), reply)
		got, _ := r.ask(t, mode)
		for _, call := range got.Calls {
			if len(got.Calls) > len(r.decided) || strings.Contains(call.Name, "denied") || strings.Contains(call.Arguments, `"denied"`) {
				t.Errorf("the SDK found %+v after the decisions %+v", got.Calls, r.decided)
			}
		}
	})
}
