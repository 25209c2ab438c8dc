package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// Gateway relays Streamable HTTP to one version of a remote server's record. It keeps nothing that a
// request depends on, so the requests of one session may go to different nodes.
type Gateway struct {
	name        string
	address     *url.URL
	credentials http.Header
	reported    reportedTools
}

// Caller is who makes one request to a Gateway.
type Caller struct {
	Firewall      Firewall
	Cancellations Cancellations
	// Client reaches the addresses that the caller's workspace may.
	Client *http.Client
	// Wait is how long a held call waits for a person.
	Wait time.Duration
}

// Cancellations carries a caller's notifications/cancelled to the node at which the call is held.
type Cancellations interface {
	Cancel(ctx context.Context, request string) error
	CancelledSince(ctx context.Context, request string, since time.Time) (bool, error)
}

// NewGateway returns the gateway to a record that has a connection, with its headers in the clear.
func NewGateway(record *skill.Record, headers map[string]string) (*Gateway, error) {
	address, err := url.Parse(record.Connection.URL)
	if err != nil {
		return nil, err
	}
	g := &Gateway{name: record.Name, address: address, credentials: http.Header{}}
	for name, value := range headers {
		g.credentials.Set(name, value)
	}
	return g, nil
}

// Serve answers one POST, GET or DELETE of a caller who has been authenticated.
func (g *Gateway) Serve(w http.ResponseWriter, r *http.Request, caller Caller) {
	t := &trip{gateway: g, client: caller.Client, incoming: r, reply: reply{writer: w}}
	t.relay = relay{firewall: caller.Firewall, server: g.name, wait: caller.Wait, origin: wire.Call{Via: wire.ViaGateway}, reported: &g.reported}
	var err error
	if r.Method == http.MethodPost {
		err = t.post(r.Context(), caller)
	} else {
		err = t.forward(r.Context(), nil)
	}
	if err != nil {
		t.reply.send(asRPCError(err).status, errorResponse(t.requestID(), err))
	}
}

// trip is one HTTP request on its way through the gateway.
type trip struct {
	relay
	exchange
	gateway  *Gateway
	client   *http.Client
	incoming *http.Request
	reply    reply
}

func (t *trip) requestID() jsontext.Value {
	if t.request == nil || t.request.part(keyResult) != nil || t.request.part(keyError) != nil {
		return nil
	}
	return t.request.id()
}

func (t *trip) post(ctx context.Context, caller Caller) error {
	if mediaType(t.incoming.Header) != jsonType {
		return failure(http.StatusUnsupportedMediaType, "Callward refused this message: its Content-Type must be %s", jsonType)
	}
	body, err := readWhole(t.incoming.Body, t.incoming.ContentLength, wire.MaxBodyBytes)
	if _, cut := errors.AsType[*http.MaxBytesError](err); cut || errors.Is(err, errTooLarge) {
		return failure(http.StatusRequestEntityTooLarge, "Callward refused this message: it is past the limit of %d MiB", wire.MaxBodyBytes>>20)
	} else if err != nil {
		return invalid(codeParse, err)
	}
	if t.request, err = parseFromClient(body); err != nil {
		return err
	}
	if err := checkRouting(t.incoming.Header, t.request); err != nil {
		return err
	}
	if t.request.method == methodCancelled {
		if err := caller.Cancellations.Cancel(ctx, t.label(t.request.member(memberRequestID))); err != nil {
			return failure(http.StatusServiceUnavailable, "Callward could not store this cancellation: %v", err)
		}
	}
	if !t.request.isRequest() {
		return t.forward(ctx, body)
	}
	t.firewall = &cancellable{Firewall: caller.Firewall, cancellations: caller.Cancellations, trip: t, since: time.Now()}
	answer, err := t.admit(ctx, &t.exchange, t)
	switch {
	case err != nil:
		return err
	case answer != nil:
		t.reply.send(http.StatusOK, answer)
		return nil
	}
	return t.forward(ctx, t.outgoing)
}

// label names one of the client's requests alike on every node.
func (t *trip) label(id jsontext.Value) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", t.server, first(t.incoming.Header, headerSession), idKey(id)))
	return hex.EncodeToString(sum[:])
}

// cancellable ends a held call's wait if the client has cancelled it, before the approval is spent.
type cancellable struct {
	Firewall
	cancellations Cancellations
	trip          *trip
	since         time.Time
}

// clockSlack allows for a cancellation that overtakes its call, and for the clock of the node that got it.
const clockSlack = 5 * time.Second

func (c *cancellable) WaitApproval(ctx context.Context, id string, wait time.Duration) (wire.ApprovalStatus, error) {
	status, err := c.Firewall.WaitApproval(ctx, id, wait)
	if err != nil {
		return status, err
	}
	cancelled, err := c.cancellations.CancelledSince(ctx, c.trip.label(c.trip.request.id()), c.since.Add(-clockSlack))
	if cancelled {
		err = errors.New("the client cancelled it")
	}
	return status, err
}

func (t *trip) holding(progress []byte) {
	if strings.Contains(strings.Join(t.incoming.Header["Accept"], ","), "text/event-stream") {
		t.reply.notify(progress)
	}
}
