package main

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/callward-dev/callward/client"
	"github.com/callward-dev/callward/wire"
)

func init() { suites["holds"] = benchHolds }

// benchHolds holds 5,000 calls, each with a request that waits for its answer.
func benchHolds(b *bench) {
	const holds = 5000
	n := b.serve()
	calls := workload{rules: 1000, skills: 100}.install(n)
	n.register(`{"name":"doubtful","allowed_tools":["ask"],"mode":"quarantine"}`)
	alone, agent := b.alternate(calls.rate)[0], client.New(n.URL, n.agentToken())
	agent.HTTP = &http.Client{Transport: &http.Transport{}}
	ids, woken := make([]string, holds), make(chan wire.ApprovalStatus, holds)
	for i := range ids {
		ids[i] = must(agent.Evaluate(b.ctx, wire.Call{Tool: "ask", Arguments: fmt.Appendf(nil, `{"n":%d}`, i)})).ApprovalID
	}
	for _, id := range ids {
		go func() {
			status, _ := agent.WaitApproval(b.ctx, id, time.Hour) // An error has no state, which is a wrong answer.
			woken <- status
		}()
	}
	for deadline := time.Now().Add(time.Minute); !strings.Contains(n.get("/metrics"), fmt.Sprint("callward_waiting_requests ", holds)); time.Sleep(100 * time.Millisecond) {
		b.expect(time.Now().Before(deadline), "not all requests are waiting")
	}
	b.compare("requests, with 5,000 holds waiting", perSecond, b.alternate(calls.rate)[0], "none", alone, target{})
	b.report("from approving one of them to its waiter's answer", seconds, timed(100, func() {
		id := ids[0]
		ids = ids[1:]
		must(n.admin.Approve(b.ctx, id, wire.Answer{}))
		b.expect(<-woken == wire.ApprovalStatus{ID: id, State: wire.Approved}, "the wrong waiter woke")
	}), target{})
	b.report("peak memory with them", mebibytes, n.peakMemory(), target{})
}
