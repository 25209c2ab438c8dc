package mcp

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/callward-dev/callward/internal/sse"
)

// headers returns what the server gets of the client's headers.
func (t *trip) headers() http.Header {
	header := make(http.Header, len(t.incoming.Header))
	for name, values := range t.incoming.Header {
		if passesUp(name) {
			header[name] = values
		}
	}
	return header
}

// send makes one request to the server. It is never repeated once any of it has been written.
func (t *trip) send(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	upstream, err := t.Upstream(ctx, t.decision.EventID != "")
	if err != nil {
		return nil, asRPCError(err)
	}
	maps.Copy(header, upstream.Credentials)
	// With one of these, net/http would resend a request whose connection broke.
	delete(header, "Idempotency-Key")
	delete(header, "X-Idempotency-Key")
	request := &http.Request{Method: method, URL: upstream.URL, Header: header}
	if body != nil {
		header["Content-Type"] = jsonTypeHeader
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, _ = request.GetBody()
		request.ContentLength = int64(len(body))
	}
	response, err := upstream.Client.Do(request.WithContext(ctx))
	if failed, ok := errors.AsType[*url.Error](err); ok {
		// The URL's query may hold a credential.
		err = failed.Err
	}
	if err != nil {
		return nil, failure(http.StatusBadGateway, "Callward got no answer from %s, and did not try again: %v", t.server, err)
	}
	if response.StatusCode == http.StatusUnauthorized {
		// Passed on, it would make the client doubt its own key.
		response.Body.Close()
		return nil, failure(http.StatusBadGateway, "%s refused the credentials that Callward has stored; update its connection.headers", t.server)
	}
	return response, nil
}

func (t *trip) readBody(response *http.Response) ([]byte, error) {
	body, err := readWhole(response.Body, response.ContentLength, MaxMessageBytes)
	if err != nil {
		return nil, t.unreadable(err)
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF")), nil
}

func (t *trip) unreadable(cause error) error {
	if errors.Is(cause, errTooLarge) || errors.Is(cause, sse.ErrTooLarge) {
		return failure(http.StatusBadGateway, "the answer of %s is past Callward's limit of %d MiB", t.server, MaxMessageBytes>>20)
	}
	return failure(http.StatusBadGateway, "Callward could not read the answer of %s: %v", t.server, cause)
}

// refusal turns a response that is no success into an error with the same status.
func (t *trip) refusal(response *http.Response, body []byte) error {
	refused := failure(0, "%s answered %s: %.500s", t.server, response.Status, bytes.TrimSpace(body))
	if m, err := parse(body, false); err == nil && m.isResponse() && errorIn(m) != nil {
		refused = errorIn(m)
	}
	refused.status = response.StatusCode
	return refused
}

func (t *trip) ask(ctx context.Context, request *message) (*message, error) {
	header := t.headers()
	for name := range header {
		if name == headerName || name == "Last-Event-Id" || strings.HasPrefix(name, headerParam) {
			delete(header, name)
		}
	}
	header.Set("Accept", jsonType+", "+sse.ContentType)
	if header[headerMethod] != nil {
		header.Set(headerMethod, request.method)
	}
	response, err := t.send(ctx, http.MethodPost, header, request.raw)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := t.readAnswer(response)
	if err != nil {
		return nil, err
	}
	if failed := errorIn(answer); failed != nil {
		return nil, failed
	}
	return answer, nil
}

// readAnswer returns the response to a request of Callward's own.
func (t *trip) readAnswer(response *http.Response) (*message, error) {
	if isStream(response) {
		for events := sse.NewReader(response.Body, MaxMessageBytes); ; {
			event, err := events.Next()
			if err != nil {
				return nil, t.unreadable(err)
			}
			if m, err := parse(event.Data, false); err == nil && m.isResponse() {
				return m, nil
			} else if err == nil && m.isRequest() {
				// The server may not go on until the client has answered it.
				t.reply.notify(m.raw)
			}
		}
	}
	body, err := t.readBody(response)
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, t.refusal(response, body)
	}
	m, err := parse(body, false)
	if err != nil {
		return nil, t.unreadable(err)
	}
	return m, nil
}

func isStream(response *http.Response) bool {
	return response.StatusCode < http.StatusMultipleChoices && mediaType(response.Header) == sse.ContentType
}

// forward sends the client's message, or its GET or DELETE, and relays the answer.
func (t *trip) forward(ctx context.Context, body []byte) error {
	if t.request == nil || t.request.method == methodListen {
		var end context.CancelFunc
		ctx, end = context.WithCancel(ctx)
		defer end()
		defer context.AfterFunc(t.running, end)()
	}
	header := t.headers()
	if t.decision.Arguments != nil {
		remirror(header, t.decision.Arguments, t.mirrors)
	}
	response, err := t.send(ctx, t.incoming.Method, header, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	t.reply.inherit(response.Header)
	if isStream(response) {
		return t.relayStream(ctx, response)
	}
	answer, err := t.readBody(response)
	if err != nil {
		return err
	}
	m, err := parse(answer, false)
	failed := response.StatusCode >= http.StatusMultipleChoices
	switch {
	case t.reply.streaming && (failed || err != nil):
		// The status can no longer be passed on, so the error has to carry the request's id.
		return t.refusal(response, answer)
	case err == nil:
		delivered, _ := t.judge(ctx, m)
		t.reply.send(response.StatusCode, delivered)
	case failed:
		t.reply.plain(response.StatusCode, answer)
	case len(answer) == 0 || t.requestID() == nil:
		t.reply.plain(response.StatusCode, nil)
	default:
		return t.unreadable(err)
	}
	return nil
}

// judge returns what the client gets for a server's message, and whether that answers its request.
func (t *trip) judge(ctx context.Context, m *message) (delivered []byte, answers bool) {
	var x *exchange
	if id := t.requestID(); id != nil && m.isResponse() && (bytes.Equal(id, m.id()) || idKey(id) == idKey(m.id())) {
		x = &t.exchange
	}
	return t.deliver(ctx, x, m, t.treatmentOf(x, m), t), x != nil
}

func (t *trip) relayStream(ctx context.Context, response *http.Response) error {
	// A stream of known length has already ended, and goes out in one piece.
	live := response.ContentLength < 0
	t.reply.startStream()
	if live {
		t.reply.flush()
	}
	// A client can resume after an event that has an id, and the server may end the stream to make it.
	awaited, resumable := t.requestID() != nil, false
	for events := sse.NewReader(response.Body, MaxMessageBytes); ; {
		event, err := events.Next()
		if err != nil {
			if awaited && (!resumable || errors.Is(err, sse.ErrTooLarge)) {
				return t.unreadable(err)
			}
			return nil
		}
		resumable = resumable || event.ID != ""
		if len(bytes.TrimSpace(event.Data)) > 0 {
			m, err := parse(event.Data, false)
			if err != nil {
				continue
			}
			delivered, answers := t.judge(ctx, m)
			if awaited = awaited && !answers; !bytes.Equal(delivered, event.Data) {
				event = event.WithData(delivered)
			}
		}
		t.reply.write(event.Bytes())
		if live && !events.Ready() {
			t.reply.flush()
		}
	}
}
