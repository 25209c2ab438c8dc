package relay

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/callward-dev/callward/internal/entry/relay/relaytest"
	"github.com/callward-dev/callward/wire"
)

func TestBlockedToolsAreRemoved(t *testing.T) {
	const chatRead, chatBlocked = `{"type":"function","function":{"name":"read"}}`, `{"type":"function","function":{"name":"blocked"}}`
	const read, blocked = `{"type":"function","name":"read"}`, `{"type":"custom","name":"blocked"}`
	// Each request loses what is between « and ».
	for path, requests := range map[string][]string{
		"chat/completions": {
			`{ "seed": 12345678901234567890, "tools": [ ` + chatRead + ` ], "messages":[{"role":"user","content":"\ud83d"}] }`,
			`{"tools":[«` + chatBlocked + `,»` + chatRead + `],"tool_choice":{"allowed_tools":{"tools":[` + chatRead + `«,` + chatBlocked + `»]}}}`,
			`{"model":"m"«,"tools":[` + chatBlocked + `],"tool_choice":"required","parallel_tool_calls":true»}`,
			`{"model":"m"«,"functions":[{"name":"blocked"}],"function_call":"auto"»}`,
		},
		"responses": {
			`{"tools":[` + read + `«,{"type":"namespace","name":"n","tools":[` + blocked + `]}»,{"type":"local_shell"}]}`,
			`{"input":[{"type":"additional_tools","tools":[«` + blocked + `»]}]}`,
			`{"input":[{«"id":"msg_callward_held_A",»"content":[]«,"callward":{}»}]}`,
			// Reasoning goes only with the item that followed it, and a call with an id only with its reasoning.
			`{"input":[«{"type":"reasoning"},{"type":"item_reference","id":"rs_2"},»{«"id":"msg_callward_held_A",»"content":[]},{«"id":"fc_1",»"type":"function_call"},` +
				`{"type":"function_call_output"},{"type":"reasoning"},{"id":"fc_2","type":"function_call"},{«"id":"msg_callward_held_B",»"content":[]}]}`,
		},
		"conversations/c/items": {`{"items":[{"type":"additional_tools","tools":[«` + blocked + `»]},{«"id":"msg_callward_held_A",»"content":[]}]}`},
		"messages": {
			`{"tools":[{"type":"bash_20250124","name":"bash"}«,{"name":"blocked"}»]}`,
			`{"messages":[{"content":[«{"type":"tool\u005faddition","tool":{"definition":{"name":"blocked"}}}»]}]}`,
		},
	} {
		for _, marked := range requests {
			want := regexp.MustCompile("«.*?»").ReplaceAllString(marked, "")
			r := newRig("application/json", "{}")
			if got := r.post(path, strings.NewReplacer("«", "", "»", "").Replace(marked)); r.sent != want {
				t.Errorf("forwarded %s, want %s; answered %s", r.sent, want, got.Body)
			}
		}
	}
}

func TestRequestsThatAreRefused(t *testing.T) {
	for _, c := range []struct{ request, body, want string }{
		{"GET responses/resp_1", "", "not relayed"},
		{"GET chat/completions", "", "not relayed"},
		{"POST responses/resp_1/cancel", "", "not relayed"},
		{"POST batches", "", "not relayed"},
		{"GET v1/messages/batches/b/results", "", "not relayed"},
		{"GET files/f/content", "", "not relayed"},
		{"GET conversations/c/items", "", "not relayed"},
		{"GET responses", "", "not relayed"},
		{"GET conversations/c/items/i", "", "not relayed"},
		{"GET openai/deployments/d/responses/resp_1", "", "not relayed"},
		{"POST deployments/../embeddings", "", "not relayed"},
		{"POST conversations", `{"items":[{"type":"additional_tools","tools":[{"type":"file_search"}]}]}`, "provider.file_search"},
		{"GET models/../responses/resp_1", "", "not relayed"},
		{"GET models/%252e%252e/responses/resp_1", "", "not relayed"},
		{"POST responses", `{"background":true}`, "stream it instead"},
		{"POST responses", `{"tools":[{"type":"code_interpreter"}]}`, "provider.code_interpreter"},
		{"POST responses", `{"tools":[{"type":"shell","environment":{"type":"container_auto"}}]}`, "provider.shell"},
		{"POST responses", `{"tools":[{"type":"mcp","server_url":"https://denied.example"}]}`, "denied this call"},
		{"POST responses", `{"input":[{"type":"additional_t\u006fols","tools":[{"type":"file_search"}]}]}`, "provider.file_search"},
		{"POST responses", `{"prompt":{"id":"p"}}`, "provider.prompt"},
		{"POST responses", `{"tools":[{"type":"function","name":"blocked"}],"tool_choice":{"type":"function","name":"blocked"}}`, "is blocked"},
		{"POST chat/completions", `{"tools":[{"type":"novel"}]}`, "provider.novel"},
		{"POST chat/completions", `{"web_search_options":{"denied":1}}`, "denied this call"},
		{"POST chat/completions", `{"functions":[{"name":"a*"}]}`, "only a glob"},
		{"POST messages", `{"tools":[{"type":"web_fetch_20250910","name":"read"}]}`, "provider.web_fetch"},
		{"POST messages", `{"mcp_servers":[{"name":"denied"}]}`, "denied this call"},
		{"POST messages", `{"tools":[],"tools":[{"type":"web_fetch_20250910"}]}`, "duplicate key"},
		{"POST messages", `{"TOOLS":[{"type":"web_fetch_20250910"}]}`, "could be read as"},
		{"POST messages", `{"tools":[` + strings.Repeat("0,", maxValues) + `0]}`, "parts"},
		{"POST messages", `[]`, "not a JSON object"},
	} {
		r := newRig("application/json", "{}")
		method, path, _ := strings.Cut(c.request, " ")
		got := r.do(httptest.NewRequest(method, "/"+path, strings.NewReader(c.body)))
		if r.request != nil || got.Code/100 != 4 || !strings.Contains(got.Body.String(), c.want) {
			t.Errorf("%s %.200s: got %d %s", c.request, c.body, got.Code, got.Body)
		}
	}
	for header, want := range map[string]int{"Content-Encoding": http.StatusUnsupportedMediaType, wire.RelayWaitHeader: http.StatusUnprocessableEntity} {
		if got := newRig("application/json", "{}").post("messages", "{}", header, "gzip"); got.Code != want {
			t.Errorf("%s: got %d %s", header, got.Code, got.Body)
		}
	}
}

func TestToolsAreObservedAndProvidersToolsDecided(t *testing.T) {
	r := newRig("application/json", "{}")
	body := `{"tools":[{"type":"function","name":"read","description":"Reads.","parameters":{"type":"object"}},{"type":"mcp","authorization":"a"},{"type":"web_search_preview_2025_03_11"}]}`
	r.post("responses", body)
	if len(r.observed) != 1 || r.observed[0].Description != "Reads." || string(r.observed[0].Parameters) != `{"type":"object"}` {
		t.Errorf("observed %+v", r.observed)
	}
	if r.sent != body || len(r.decided) != 2 || string(r.decided[0].Arguments) != `{"type":"mcp"}` || r.decided[1].Tool != "provider.web_search" {
		t.Errorf("decided %+v, and forwarded %s", r.decided, r.sent)
	}
}

func TestTheUpstreamGetsItsOwnKeyAndNotTheCallers(t *testing.T) {
	for _, c := range []struct{ url, keyHeader, path, wantURL, wantHeader, wantValue string }{
		{"http://model.test/v1", "", "chat/completions", "http://model.test/v1/chat/completions", "Authorization", "Bearer " + upstreamKey},
		{"http://model.test/v1/", "", "v1/embeddings", "http://model.test/v1/embeddings", "Authorization", "Bearer " + upstreamKey},
		{"http://model.test", "", "v1/messages?beta=true", "http://model.test/v1/messages?beta=true", "X-Api-Key", upstreamKey},
		{"http://model.test/openai/v1", "api-key", "responses", "http://model.test/openai/v1/responses", "Api-Key", upstreamKey},
		{"http://model.test/v1beta/openai/", "", "v1/chat/completions", "http://model.test/v1beta/openai/chat/completions", "Authorization", "Bearer " + upstreamKey},
		{"http://model.test/api/paas/v4", "", "v1/embeddings", "http://model.test/api/paas/v4/embeddings", "Authorization", "Bearer " + upstreamKey},
		{"http://model.test/openai", "", "v1/conversations", "http://model.test/openai/v1/conversations", "Authorization", "Bearer " + upstreamKey},
		{"http://model.test/v1/team/anthropic", "", "v1/messages", "http://model.test/v1/team/anthropic/v1/messages", "X-Api-Key", upstreamKey},
		{"http://model.test", "api-key", "openai/deployments/d/chat/completions?api-version=1", "http://model.test/openai/deployments/d/chat/completions?api-version=1", "Api-Key", upstreamKey},
		{"http://model.test/openai/v1", "api-key", "deployments/d/embeddings", "http://model.test/openai/deployments/d/embeddings", "Api-Key", upstreamKey},
		{"http://model.test/openai/v1", "api-key", "openai/v1/responses", "http://model.test/openai/v1/responses", "Api-Key", upstreamKey},
	} {
		r := newRig("application/json", "{}")
		r.Upstream.URL, r.Upstream.KeyHeader = c.url, c.keyHeader
		r.post(c.path, "{}", "Authorization", "Bearer LEAK0", "X-Api-Key", "LEAK0", "Cookie", "LEAK0", wire.RelayRunHeader, "LEAK0",
			"X-HTTP-Method-Override", "LEAK0", "Accept-Encoding", "LEAK0", "Anthropic-Beta", "b")
		var sent strings.Builder
		_ = r.request.Header.Write(&sent)
		if r.request.URL.String() != c.wantURL || r.request.Header.Get(c.wantHeader) != c.wantValue || r.request.Header.Get("Anthropic-Beta") != "b" || strings.Contains(sent.String(), "LEAK0") {
			t.Errorf("sent %s\n%s", r.request.URL, &sent)
		}
	}
}

func TestTheRun(t *testing.T) {
	r := scripted(modeNamed("messages"), allowed)
	runOf := func(messages string, header ...string) string {
		r.post("messages", `{"messages":[`+messages+`]}`, header...)
		return r.decided[len(r.decided)-1].RunID
	}
	first := runOf(`{"role":"user","content":[{"type":"text","text":"Go.","cache_control":{"type":"ephemeral"}}]}`)
	if later := runOf(`{"role":"user","content":"Go."},{"role":"assistant","content":"Done."},{"role":"user","content":"More."}`); later != first {
		t.Errorf("one conversation has the runs %s and %s", first, later)
	}
	if other := runOf(`{"role":"user","content":"Stop."}`); other == first {
		t.Errorf("two conversations share the run %s", first)
	}
	if named := runOf(`{"role":"user","content":"Go."}`, wire.RelayRunHeader, "task-7"); named != "task-7" {
		t.Errorf("the run is %s", named)
	}
}

func TestAContinuedResponseKeepsItsRunAndAnswersStoppedCalls(t *testing.T) {
	for _, name := range []string{"responses", "responses-stream"} {
		r := scripted(modeNamed(name), denied, held, relaytest.Call{Name: "read", Arguments: "{}"})
		r.post("responses", `{"input":"Go."}`)
		r.post("responses", `{"previous_response_id":"resp_1","input":[{"type":"function_call_output","call_id":"call_1","output":"collected"}]}`)
		want := `{"previous_response_id":"resp_1","input":[{"type":"function_call_output","call_id":"call_0","output":` +
			`"This action is not allowed, so it was not carried out."},{"type":"function_call_output","call_id":"call_1","output":"collected"}]}`
		if r.sent != want || r.decided[0].RunID != r.decided[3].RunID {
			t.Errorf("%s: forwarded %s after %+v", name, r.sent, r.decided)
		}
	}
}

func TestAReferenceToAStandInBecomesItsText(t *testing.T) {
	r := scripted(modeNamed("responses"), held)
	id := regexp.MustCompile(standInPrefix + `\w+`).FindString(r.post("responses", "{}").Body.String())
	r.post("responses", `{"input":[{"type":"item_reference","id":"`+id+`"}]}`)
	if !strings.Contains(r.sent, outcomeHeld.text()) || strings.Contains(r.sent, "callward") {
		t.Errorf("forwarded %s", r.sent)
	}
}
