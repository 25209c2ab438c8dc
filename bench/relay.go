package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/callward-dev/callward/wire"
)

func init() {
	suites["relay"] = benchRelay
	children["model"] = serveModel
	children["model-proxy"] = serveModelProxy
}

const firstText = "first words"

// modelAPI is a protocol's request and stream. A stream's rest has a call, whose argument is the %s.
type modelAPI struct {
	path, request, tool string
	opening, rest       string
}

func eventStream(data ...string) string {
	var stream strings.Builder
	for _, text := range data {
		if kind, named := strings.CutPrefix(text, `{"type":"`); named {
			stream.WriteString("event: " + kind[:strings.IndexByte(kind, '"')] + "\n")
		}
		stream.WriteString("data: " + text + "\n\n")
	}
	return stream.String()
}

func modelAPIs() []modelAPI {
	const (
		about = `"name":"tool_%d","description":"Looks up an order by its number, and returns its lines, its state and its history."`
		shape = `{"type":"object","required":["q"],"properties":{"q":{"type":"string","description":"The number of the order."}}}`
		chunk = `{"id":"c1","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,`
		item  = `{"id":"f","type":"function_call","call_id":"c","name":"tool_0","arguments":"{\"q\":\"%[1]s\"}"}`
	)
	return []modelAPI{{
		"chat/completions", `{"model":"m","stream":true,"tools":[%s],"messages":[%s]}`, `{"type":"function","function":{` + about + `,"parameters":` + shape + `}}`,
		eventStream(chunk+`"delta":{"role":"assistant","content":""}}]}`, chunk+`"delta":{"content":"`+firstText+`"}}]}`),
		eventStream(chunk+`"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"tool_0","arguments":"{\"q\":\"%s\"}"}}]}}]}`,
			chunk+`"delta":{},"finish_reason":"tool_calls"}]}`, "[DONE]"),
	}, {
		"responses", `{"model":"m","stream":true,"tools":[%s],"input":[%s]}`, `{"type":"function",` + about + `,"parameters":` + shape + `}`,
		eventStream(`{"type":"response.created","response":{"id":"r","output":[]}}`, `{"type":"response.output_item.added","output_index":0,"item":{"type":"message"}}`,
			`{"type":"response.output_text.delta","output_index":0,"delta":"`+firstText+`"}`),
		eventStream(`{"type":"response.output_item.done","output_index":1,"item":`+item+`}`, `{"type":"response.completed","response":{"id":"r","output":[`+item+`]}}`),
	}, {
		"messages", `{"model":"m","stream":true,"tools":[%s],"messages":[%s]}`, `{` + about + `,"input_schema":` + shape + `}`,
		eventStream(`{"type":"message_start","message":{"id":"m","content":[]}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
			`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"`+firstText+`"}}`),
		eventStream(`{"type":"content_block_stop","index":0}`, `{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c","name":"tool_0","input":{}}}`,
			`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"q\":\"%s\"}"}}`, `{"type":"content_block_stop","index":1}`,
			`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`, `{"type":"message_stop"}`),
	}}
}

func (d modelAPI) conversation(tools, turns int) string {
	var offered, said []string
	for i := range tools {
		offered = append(offered, fmt.Sprintf(d.tool, i))
	}
	for i := range turns {
		said = append(said, fmt.Sprintf(`{"role":%q,"content":%q}`, []string{"user", "assistant"}[i%2], strings.Repeat("Where is order \"A-17\"? It was due on Monday, and nothing has come.\n", 15)))
	}
	return fmt.Sprintf(d.request, strings.Join(offered, ","), strings.Join(said, ","))
}

// serveModel thinks for ?think=, sends its first text, and a millisecond later a call of ?size= bytes.
func serveModel(address string, _ []string) error {
	mux := http.NewServeMux()
	for _, d := range modelAPIs() {
		mux.HandleFunc("/"+d.path, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			think, _ := time.ParseDuration(r.FormValue("think"))
			size, _ := strconv.Atoi(r.FormValue("size"))
			time.Sleep(think)
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, d.opening)
			_ = http.NewResponseController(w).Flush()
			time.Sleep(time.Millisecond)
			fmt.Fprintf(w, d.rest, strings.Repeat("x", size)+"-argument")
		})
	}
	return (&http.Server{Addr: address, Handler: mux, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func serveModelProxy(address string, args []string) error {
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(args[0]))) //nolint:gosec // the suite names its own server
	duplex := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Without this, a reply that starts at once can close the request's body while it is being sent on.
		_ = http.NewResponseController(w).EnableFullDuplex()
		proxy.ServeHTTP(w, r)
	})
	return (&http.Server{Addr: address, Handler: duplex, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

// benchRelay times the first text of a stream. A model that answers at once is the hardest case, since
// nothing hides the relay's own work; real ones take far longer than the 10 ms of the other.
func benchRelay(b *bench) {
	model, n := b.child("model"), b.serve()
	proxy, token := b.child("model-proxy", model.URL), n.agentToken()
	n.register(`{"name":"orders","allowed_tools":["tool_*"]}`)
	must(n.admin.SetUpstream(b.ctx, "model", wire.UpstreamRequest{URL: model.URL, Key: new("placeholder")}))
	for _, d := range modelAPIs() {
		for _, c := range []struct {
			name, query  string
			tools, turns int
			until        string
			goal         target
		}{
			{"first text, 1 turn and 3 tools, instant model", "", 3, 1, firstText, atMost(1.2)},
			{"first text, 100 turns and 30 tools, instant model", "", 30, 100, firstText, atMost(1.2)},
			{"first text, 100 turns and 30 tools, 10 ms model", "think=10ms", 30, 100, firstText, atMost(1.2)},
			{"first text, 2,000 tools, 10 ms model", "think=10ms", 2000, 1, firstText, atMost(1.2)},
			{"a 10 MiB argument", "size=10485760", 3, 1, "-argument", target{}},
		} {
			side := func(base string) func() float64 {
				l := load{base + "/" + d.path + "?" + c.query, bearer(token), []exchange{{d.conversation(c.tools, c.turns), "-argument"}}}
				return func() float64 { return l.timeUntil(b, c.until) }
			}
			medians := b.alternate(side(n.admin.RelayURL("model")), side(proxy.URL))
			b.compare(d.path+": "+c.name, seconds, medians[0], "reverse proxy", medians[1], c.goal)
		}
	}
}

// timeUntil returns the median seconds from a request until its stream shows some text.
func (l load) timeUntil(b *bench, text string) float64 {
	conn := must(net.Dial("tcp", must(url.Parse(l.url)).Host))
	defer conn.Close()
	b.check(conn.SetDeadline(time.Now().Add(time.Minute)))
	request, reader, chunk := l.encode()[0], bufio.NewReader(conn), make([]byte, 64<<10)
	var samples []float64
	for begun := time.Now(); len(samples) == 0 || time.Since(begun) < *duration/8; {
		sent := time.Now()
		must(conn.Write(request))
		response := must(http.ReadResponse(reader, nil)) //nolint:bodyclose // read to its end below
		var reply []byte
		for searched := 0; !bytes.Contains(reply[searched:], []byte(text)); {
			size, err := response.Body.Read(chunk)
			b.expect(size > 0 || err == nil, "the stream ended without %q: %.300s", text, reply)
			searched, reply = max(len(reply)-len(text), 0), append(reply, chunk[:size]...)
		}
		samples = append(samples, time.Since(sent).Seconds())
		reply = append(reply, must(io.ReadAll(response.Body))...)
		b.check(response.Body.Close())
		b.expect(bytes.Contains(reply, []byte(l.exchanges[0].want)), "the call did not arrive: %.600s", reply)
	}
	return median(samples)
}
