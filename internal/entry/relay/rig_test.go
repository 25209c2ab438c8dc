package relay

import (
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/callward-dev/callward/internal/entry/relay/relaytest"
	"github.com/callward-dev/callward/internal/workspace/watch"
	"github.com/callward-dev/callward/wire"
)

// rig is a relay between a scripted upstream and a caller whose verdicts follow the tool's name, all in
// memory so that a test chooses where each read ends. The server's tests use the real gate.
type rig struct {
	Relay
	status  int
	header  http.Header
	body    func() io.Reader
	request *http.Request
	sent    string

	decided  []wire.Call
	observed []watch.Definition
	// answer is what a person makes of a hold while the relay waits.
	answer   wire.ApprovalState
	approved bool
}

const upstreamKey = "upstream-key-for-tests"

func newRig(contentType, reply string) *rig {
	r := &rig{status: http.StatusOK, header: http.Header{"Content-Type": {contentType}}, answer: wire.Pending}
	r.body = func() io.Reader { return strings.NewReader(reply) }
	r.Relay = Relay{
		Backend: r, HeldCalls: notes{}, Replies: notes{}, Reports: notes{}, Results: notes{}, ServerURL: "http://callward.test",
		Upstream: wire.Upstream{Name: "model", URL: "http://model.test/v1"}, Key: upstreamKey, Transport: transport(r.upstream),
	}
	return r
}

type transport func(*http.Request) *http.Response

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) { return t(request), nil }

func (r *rig) upstream(request *http.Request) *http.Response {
	sent, _ := io.ReadAll(request.Body)
	r.request, r.sent = request, string(sent)
	return &http.Response{StatusCode: r.status, Header: r.header, Body: io.NopCloser(r.body()), ContentLength: -1}
}

func (r *rig) do(request *http.Request) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	r.Serve(recorder, request, strings.TrimPrefix(request.URL.Path, "/"))
	return recorder
}

func (r *rig) post(path, body string, header ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(http.MethodPost, "/"+path, strings.NewReader(body))
	for i := 1; i < len(header); i += 2 {
		request.Header.Set(header[i-1], header[i])
	}
	return r.do(request)
}

// connect sends a request over a real connection, and returns as soon as the reply's headers are in.
func (r *rig) connect(t *testing.T, path string) io.Reader {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) { r.Serve(w, request, path) }))
	t.Cleanup(server.Close)
	response, err := (&http.Client{Timeout: time.Minute}).Post(server.URL, "application/json", strings.NewReader("{}"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response.Body
}

func (r *rig) ask(t testing.TB, mode relaytest.Mode) (relaytest.Got, error) {
	client := &http.Client{Transport: transport(func(request *http.Request) *http.Response { return r.do(request).Result() })}
	return mode.Ask(t.Context(), relaytest.App{BaseURL: "https://callward.test", Token: "agent-token", HTTP: client})
}

func (r *rig) Evaluate(_ context.Context, call wire.Call) (wire.Decision, error) {
	if !call.Kind.IsCall() || call.Kind == wire.KindProvided && call.Tool != "provider.web_search" && call.Tool != "provider.mcp" {
		return wire.Decision{Verdict: wire.Deny, Message: string(call.Arguments)}, nil
	}
	r.decided = append(r.decided, call)
	decision := wire.Decision{Verdict: wire.Allow, Message: "Because."}
	switch text := call.Tool + string(call.Arguments); {
	case strings.Contains(text, "broken"):
		return wire.Decision{Verdict: wire.Allow}, errors.New("the store is down")
	case strings.Contains(text, "denied") || call.Arguments.Kind() != '{':
		decision.Verdict = wire.Deny
	case strings.Contains(text, "held") && !r.approved:
		decision.Verdict, decision.ApprovalID = wire.PendingApproval, "approval-1"
	case strings.Contains(text, "SECRET") && call.Verbatim:
		decision.Verdict = wire.Deny
	case strings.Contains(text, "SECRET"):
		decision.Verdict, decision.Arguments = wire.Sanitize, jsontext.Value(strings.ReplaceAll(string(call.Arguments), "SECRET", "gone"))
	}
	return decision, nil
}

func (r *rig) WaitApproval(context.Context, string, time.Duration) (wire.ApprovalStatus, error) {
	if r.answer == "" {
		return wire.ApprovalStatus{}, errors.New("the server is shutting down")
	}
	r.approved = r.answer == wire.Approved
	return wire.ApprovalStatus{State: r.answer}, nil
}

func (r *rig) Continue(context.Context, wire.Continuation) error { return errors.ErrUnsupported }

func (r *rig) ReportResult(context.Context, wire.Result) (wire.ResultDecision, error) {
	return wire.ResultDecision{}, errors.ErrUnsupported
}

func (r *rig) Offer(name, _ string) wire.Offer {
	return wire.Offer{Tool: name, Withheld: strings.Contains(name, "blocked")}
}

func (r *rig) Observe(tools []watch.Definition) { r.observed = append(r.observed, tools...) }

type notes map[string][]byte

func (n notes) Put(_ context.Context, name string, note []byte, _ time.Duration) error {
	n[name] = note
	return nil
}

func (n notes) Get(_ context.Context, name string) ([]byte, error) { return n[name], nil }

func (n notes) Any(context.Context) (bool, error) { return len(n) > 0, nil }

func (n notes) Find(context.Context, []string) (map[string][]byte, error) { return maps.Clone(n), nil }

func (n notes) Delete(_ context.Context, name string) (bool, error) {
	_, found := n[name]
	delete(n, name)
	return found, nil
}

func (n notes) Update(_ context.Context, name string, _ time.Duration, change func([]byte) ([]byte, error)) (err error) {
	n[name], err = change(n[name])
	return err
}

func eachMode(t *testing.T, streamsOnly bool, test func(*testing.T, relaytest.Mode)) {
	for _, mode := range relaytest.Modes() {
		if mode.Stream || !streamsOnly {
			t.Run(mode.Name, func(t *testing.T) { test(t, mode) })
		}
	}
}

func modeNamed(name string) relaytest.Mode {
	for _, mode := range relaytest.Modes() {
		if mode.Name == name {
			return mode
		}
	}
	panic(name)
}

func scripted(mode relaytest.Mode, calls ...relaytest.Call) *rig {
	return newRig(mode.ContentType(), mode.Write(relaytest.Reply{Text: greeting, Calls: calls}))
}

const greeting = "Grüße, 世界."

var (
	allowed   = relaytest.Call{Name: "read", Arguments: `{"id": 12345678901234567890, "q":"é\n😀"}`}
	denied    = relaytest.Call{Name: "denied", Arguments: `{"to":"LEAK0"}`}
	held      = relaytest.Call{Name: "held", Arguments: `{"to": "LEAK0"}`}
	sanitized = relaytest.Call{Name: "send", Arguments: `{"body":"SECRET"}`}
	redacted  = relaytest.Call{Name: "send", Arguments: `{"body":"gone"}`}
)
