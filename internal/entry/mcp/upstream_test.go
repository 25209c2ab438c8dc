package mcp_test

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/callward-dev/callward/internal/app"
	"github.com/callward-dev/callward/internal/plumbing/admit"
	"github.com/callward-dev/callward/internal/plumbing/egress"
	"github.com/callward-dev/callward/internal/testing/apptest"
	"github.com/callward-dev/callward/internal/testing/proxytest"
	"github.com/callward-dev/callward/skill"
)

// head sends a request to the gateway and returns the response's status and headers.
func (r *rig) head(method, message, session string) (int, http.Header) {
	request := must(http.NewRequest(method, r.gateway(), strings.NewReader(message)))
	request.Header = http.Header{"Authorization": {"Bearer " + r.token}, "Content-Type": {"application/json"}, "Mcp-Session-Id": strings.Fields(session)}
	response, err := r.admin.HTTP.Do(request)
	if err != nil {
		r.t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode, response.Header
}

func TestOneClientOfAStatelessServerCannotCancelAnothersCall(t *testing.T) {
	t.Parallel()
	callward := apptest.Start(t).AsAdmin
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`
	for _, initializes := range []bool{true, false} {
		r := newRig(t, callward, "json")
		r.register(skill.ModeQuarantine)
		replies, sessions := make(chan string, 2), map[string][]string{}
		for _, client := range []string{"one", "two"} {
			if initializes {
				_, header := r.head(http.MethodPost, introduce, "")
				sessions[client] = header.Values("Mcp-Session-Id")
			}
			header := http.Header{"Mcp-Session-Id": sessions[client]}
			go r.post(t.Context(), "", call(1, "echo", fmt.Sprintf(`{"text":%q}`, client)), header, func(reply string) { replies <- reply })
		}
		apptest.Eventually(t, "two calls are held", func() bool { return len(r.pending()) == 2 })
		one := strings.Join(sessions["one"], "")
		r.head(http.MethodPost, cancel, one)
		for _, approval := range r.pending() {
			r.approve(approval.ID)
		}
		has(t, <-replies+<-replies, `"ran"`)
		has(t, fmt.Sprint(r.got("tools/call")), "two")
		if initializes {
			has(t, fmt.Sprint(r.got("tools/call"), r.lastHeader()), "!one", "!Mcp-Session-Id")
			if status, _ := r.head(http.MethodDelete, "", one); status != http.StatusNoContent {
				t.Errorf("ending the session gave %d", status)
			}
		}
	}
}

func testOwnListingIsResumed(t *testing.T, r *rig) {
	var listing atomic.Value
	r.intercept(func(w http.ResponseWriter, request *http.Request, body string) bool {
		w.Header().Set("Content-Type", "text/event-stream")
		switch last := request.Header.Get("Last-Event-Id"); {
		case read(body).Method == "tools/list":
			listing.Store(read(body))
			_, _ = io.WriteString(w, "id: 1\nretry: 1\ndata:\n\n")
		case request.Method == http.MethodGet && last == "1":
			_, _ = io.WriteString(w, "id: 2\ndata:\n\nid: cut\ndata: {")
		case request.Method == http.MethodGet && last == "2":
			fmt.Fprintf(w, "id: 3\ndata: %s\n\n", listing.Load().(rpc).answer(`{"tools":[`+tool("echo", "Repeats text.")+`]}`))
		default:
			return false
		}
		return true
	})
	r.register(skill.ModeAllow)
	has(t, r.exchange(call(1, "echo", "{}")), `"ran"`)
	has(t, string(r.record().Skill.Manifest), "Repeats text.")
}

func testScopeChallenge(t *testing.T, r *rig) {
	const challenge = `Bearer error="insufficient_scope", scope="files:write"`
	var refused atomic.Value
	r.intercept(func(w http.ResponseWriter, _ *http.Request, body string) bool {
		if read(body).Method != refused.Load() {
			return false
		}
		w.Header().Set("WWW-Authenticate", challenge)
		w.WriteHeader(http.StatusForbidden)
		return true
	})
	r.register(skill.ModeAllow)
	for _, method := range []string{"tools/list", "tools/call"} {
		refused.Store(method)
		if status, header := r.head(http.MethodPost, call(1, "echo", "{}"), ""); status != http.StatusForbidden || header.Get("WWW-Authenticate") != challenge {
			t.Errorf("with %s refused: %d %v", method, status, header)
		}
	}
	r.rule(`"verdict":"pending_approval"`)
	p := r.connect(patience)
	p.send(call(2, "echo", "{}"))
	r.approve(r.held())
	has(t, p.response(), `"id":2`, "insufficient_scope", "files:write")
}

func testQuotedSecrets(t *testing.T, r *rig) {
	r.intercept(func(w http.ResponseWriter, request *http.Request, body string) bool {
		address := request.URL.String()
		quote := fmt.Sprintf("%q", fmt.Sprint("no route ", address, " ", url.QueryEscape(request.URL.Query().Get("api_key")), " ", request.URL.Query().Get("api_key"), " ", request.Header.Get("Authorization")))
		failed := fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":%s}}`, read(body).ID, quote)
		switch request.Header.Get("Mcp-Session-Id") {
		case "page":
			w.Header().Set("WWW-Authenticate", "Bearer error_description="+quote)
			http.Error(w, quote, http.StatusForbidden)
		case "redirect":
			http.Redirect(w, request, address, http.StatusFound) //nolint:gosec // The server misbehaves on purpose.
		case "error":
			_, _ = io.WriteString(w, failed) //nolint:gosec // as above
		case "tool error":
			_, _ = io.WriteString(w, read(body).answer(`{"isError":true,"content":[{"type":"text","text":`+quote+`}]}`))
		case "stream":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/message\",\"params\":{\"data\":%s}}\n\ndata: %s\n\n", quote, failed) //nolint:gosec // as above
		default:
			return false
		}
		return true
	})
	r.connection.URL = strings.Replace(r.connection.URL, "/mcp?", "/SECRET-in-the-path/mcp?api_key=SECRET%2Fin+the+query&k=SECRET&", 1)
	r.register(skill.ModeAllow)
	for _, listed := range []bool{false, true} {
		for _, session := range []string{"page", "redirect", "error", "stream", "tool error"} {
			if listed {
				has(t, r.exchange(call(1, "echo", "{}")), `"ran"`)
			}
			has(t, r.exchange(call(1, "echo", "{}"), "Mcp-Session-Id", session), "[redacted]", "!SECRET", "!upstream-key")
		}
	}
}

func TestTheGatewayUsesTheOutboundProxy(t *testing.T) {
	callward := apptest.Start(t)
	r := newRig(t, callward.AsAdmin, "sse")
	proxy := proxytest.Start(t, strings.TrimPrefix(r.connection.URL, "http://"))
	r.connection.URL = "http://tracker.example.com:81/mcp"
	r.register(skill.ModeAllow)
	for loopback, want := range map[bool]string{true: `"ran"`, false: "private_upstreams"} {
		services := callward.Services
		services.Egress = egress.NewWith(loopback, proxytest.Names{"tracker.example.com"})
		r.url = otherNode(t, services)
		before := len(proxy.Targets())
		has(t, r.exchange(call(1, "echo", "{}")), want)
		if asked := len(proxy.Targets()) > before; asked != loopback {
			t.Errorf("the proxy was asked for %q", proxy.Targets()[before:])
		}
	}
}

func TestASilentServerIsGivenUpButNotItsOwnStream(t *testing.T) {
	t.Parallel()
	r := newRig(t, apptest.Start(t, func(c *app.Config) {
		c.Limits = admit.DefaultLimits
		c.Limits.UpstreamPause = 200 * time.Millisecond
	}).AsAdmin, "json")
	givenUp := make(chan struct{})
	r.intercept(func(w http.ResponseWriter, request *http.Request, _ string) bool {
		session, ended := request.Header.Get("Mcp-Session-Id"), request.Context().Done()
		if session != "" {
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "id: 1\ndata:\n\n")
			w.(http.Flusher).Flush()
		}
		if request.Method == http.MethodGet {
			ended = givenUp
			defer fmt.Fprintf(w, "data: %s\n\n", toolsChanged)
		}
		<-ended
		return true
	})
	r.register(skill.ModeAllow)
	listen := must(http.NewRequest(http.MethodGet, r.gateway(), nil))
	listen.Header = http.Header{"Authorization": {"Bearer " + r.token}, "Mcp-Session-Id": {"s"}}
	stream, err := r.admin.HTTP.Do(listen)
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	for _, message := range []string{request(1, "ping", "{}"), call(1, "echo", "{}")} {
		has(t, r.exchange(message), "status 504", `"id":1`, "--upstream-timeout")
		has(t, r.exchange(message, "Mcp-Session-Id", "s"), `"id":1`, "--upstream-timeout")
	}
	close(givenUp)
	has(t, string(must(io.ReadAll(stream.Body))), toolsChanged)
}

func TestAServerThatRefusesConnectionsIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t, apptest.Start(t).AsAdmin, "json")
	r.connection.URL = apptest.RefusingURL(t) + "/mcp?key=in-the-query"
	r.register(skill.ModeAllow)
	for _, message := range []string{introduce, list, call(1, "echo", "{}")} {
		has(t, r.exchange(message), "status 502", "no answer from srv", "!in-the-query")
	}
}
