package relay

import (
	"bufio"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/callward-dev/callward/internal/entry/relay/relaytest"
	"github.com/callward-dev/callward/internal/testing/seeded"
	"github.com/callward-dev/callward/problem"
	"github.com/callward-dev/callward/wire"
)

func TestAllowedRepliesKeepEveryByte(t *testing.T) {
	eachMode(t, false, func(t *testing.T, mode relaytest.Mode) {
		for _, calls := range [][]relaytest.Call{nil, {allowed, allowed}} {
			r := scripted(mode, calls...)
			want, _ := io.ReadAll(r.body())
			if got := r.post(mode.Path, "{}").Body.String(); got != string(want) || len(r.decided) != len(calls) {
				t.Errorf("after %d decisions, got\n%s\nwant\n%s", len(r.decided), got, want)
			}
		}
	})
}

func TestSDKsReadRepliesSplitAtEveryByte(t *testing.T) {
	eachMode(t, false, func(t *testing.T, mode relaytest.Mode) {
		t.Parallel()
		r := scripted(mode, denied, allowed, sanitized)
		whole, _ := io.ReadAll(r.body())
		for at := range len(whole) {
			r.body = func() io.Reader {
				if at == 0 {
					return iotest.OneByteReader(strings.NewReader(strings.ReplaceAll(string(whole), "\n", "\r\n")))
				}
				return io.MultiReader(strings.NewReader(string(whole[:at])), strings.NewReader(string(whole[at:])))
			}
			got, err := r.ask(t, mode)
			if err != nil || !slices.Equal(got.Calls, []relaytest.Call{allowed, redacted}) || !got.WantsResults || got.OutputTokens != 7 ||
				got.Text != greeting+"\n\n"+"This action is not allowed, so it was not carried out." {
				t.Fatalf("split at %d: got %+v, %v", at, got, err)
			}
		}
	})
}

func TestParallelCallsAreDecidedOneByOne(t *testing.T) {
	broken, malformed := relaytest.Call{Name: "broken", Arguments: `{"to":"LEAK0"}`}, relaytest.Call{Name: "read", Arguments: `["LEAK0"]`}
	misnamed := relaytest.Call{Name: "read*", Arguments: `{"to":"LEAK0"}`}
	seeded.Check(t, func(rt *rapid.T) {
		mode := modeNamed(rapid.SampledFrom([]string{"chat", "responses", "messages"}).Draw(rt, "dialect") + rapid.SampledFrom([]string{"", "-stream"}).Draw(rt, "stream"))
		calls := rapid.SliceOfN(rapid.SampledFrom([]relaytest.Call{allowed, denied, held, sanitized, broken, malformed, misnamed}), 0, 6).Draw(rt, "calls")
		var want []relaytest.Call
		for _, call := range calls {
			if arrives, ok := map[relaytest.Call]relaytest.Call{allowed: allowed, sanitized: redacted}[call]; ok {
				want = append(want, arrives)
			}
		}
		r := scripted(mode, calls...)
		got, err := r.ask(t, mode)
		stopped := len(calls) - len(want)
		if err != nil || !slices.Equal(got.Calls, want) || got.WantsResults != (len(want) > 0) || len(got.Stopped) != stopped || strings.Contains(got.Text, "carried out") != (stopped > 0) {
			rt.Fatalf("got %+v, %v", got, err)
		}
		if raw := r.post(mode.Path, "{}").Body.String(); strings.Contains(raw, "LEAK0") || strings.Contains(raw, "SECRET") || strings.Contains(raw, "store is down") {
			rt.Fatalf("the application got %s", raw)
		}
	})
}

func TestAStreamCutOffInACallReleasesNoneOfIt(t *testing.T) {
	eachMode(t, true, func(t *testing.T, mode relaytest.Mode) {
		r := scripted(mode, allowed)
		whole, _ := io.ReadAll(r.body())
		begins := strings.Index(string(whole), "call_0")
		begins += strings.Index(string(whole[begins:]), "\n\n") + 2
		released := false
		for at := begins; at <= len(whole); at++ {
			r.body, r.decided = func() io.Reader { return strings.NewReader(string(whole[:at])) }, nil
			got, err := r.ask(t, mode)
			released = len(r.decided) > 0
			if released && !slices.Equal(got.Calls, []relaytest.Call{allowed}) || !released && (len(got.Calls) > 0 || err == nil) || got.Text != greeting {
				t.Fatalf("cut at %d, decided %v: got %+v, %v", at, released, got, err)
			}
		}
		if !released {
			t.Error("the whole stream released nothing")
		}
	})
}

func TestTextArrivesBeforeTheUpstreamGoesOn(t *testing.T) {
	eachMode(t, true, func(t *testing.T, mode relaytest.Mode) {
		whole := mode.Write(relaytest.Reply{Text: "firstwords", Calls: []relaytest.Call{allowed}})
		opening, _, _ := strings.Cut(whole, "words")
		r := newRig(mode.ContentType(), "")
		rest, more := io.Pipe()
		r.body = func() io.Reader { return io.MultiReader(strings.NewReader(opening), rest) }
		defer more.Close()
		for lines := bufio.NewScanner(r.connect(t, mode.Path)); !strings.Contains(lines.Text(), `"first"`); {
			if !lines.Scan() {
				t.Fatal("the stream ended with no text")
			}
		}
	})
}

func TestAHeldCallWaitsWithKeepAlives(t *testing.T) {
	eachMode(t, false, func(t *testing.T, mode relaytest.Mode) {
		r := scripted(mode, held, allowed)
		r.Upstream.WaitSeconds, r.answer = 60, wire.Approved
		got, err := r.ask(t, mode)
		if err != nil || !slices.Equal(got.Calls, []relaytest.Call{held, allowed}) || got.Text != greeting {
			t.Errorf("got %+v, %v", got, err)
		}
		if len(r.decided) != 3 || r.decided[1].Tool != allowed.Name {
			t.Errorf("each call is decided before the wait, and the held one once after it: %+v", r.decided)
		}
		r.approved = false
		if raw := r.post(mode.Path, "{}").Body.String(); !strings.Contains(raw, ": keep-alive\n\n") && !strings.HasPrefix(raw, "\n{") {
			t.Errorf("no keep-alive in %s", raw)
		}
	})
}

func TestACallCanBeCollectedAfterItsWaitWasCutShort(t *testing.T) {
	eachMode(t, false, func(t *testing.T, mode relaytest.Mode) {
		r := scripted(mode, held)
		r.Upstream.WaitSeconds, r.answer = 60, ""
		got, err := r.ask(t, mode)
		if err != nil || len(got.Calls) > 0 {
			t.Fatalf("got %+v, %v", got, err)
		}
		r.answer = wire.Approved
		if collected, err := r.Collect(t.Context(), got.Stopped[0].ApprovalID, 0); err != nil || collected.Verdict != wire.Allow {
			t.Errorf("collected %+v, %v", collected, err)
		}
	})
}

func TestHeadersDoNotWaitForASilentModel(t *testing.T) {
	r := newRig("text/event-stream", "")
	silence, end := io.Pipe()
	r.body = func() io.Reader { return silence }
	defer end.Close()
	r.connect(t, "messages")
}

func TestAHeldCallIsCollectedOnce(t *testing.T) {
	eachMode(t, false, func(t *testing.T, mode relaytest.Mode) {
		r := scripted(mode, relaytest.Call{Name: "held", Arguments: `{"n": 1.10, "body":"SECRET"}`})
		got, err := r.ask(t, mode)
		if err != nil || len(got.Calls) > 0 || got.Stopped[0].ApprovalID != "approval-1" || got.Text != greeting+"\n\n"+outcomeHeld.text() {
			t.Fatalf("got %+v, %v", got, err)
		}
		if early, err := r.Collect(t.Context(), "approval-1", 0); err != nil || early.Verdict != wire.PendingApproval || early.Call != nil || early.Arguments != nil {
			t.Errorf("before the approval: %+v, %v", early, err)
		}
		r.answer = wire.Approved
		collected, err := r.Collect(t.Context(), "approval-1", 0)
		item := string(collected.Call)
		if err != nil || string(collected.Arguments) != `{"n":1.10,"body":"gone"}` || !strings.Contains(item, "call_0") || !strings.Contains(item, "gone") {
			t.Errorf("collected %+v, %v", collected, err)
		}
		if _, err := r.Collect(t.Context(), "approval-1", 0); !problem.Is(err, problem.StatusConflict) {
			t.Errorf("collected again: %v", err)
		}
	})
}
