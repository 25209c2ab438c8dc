package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/callward-dev/callward/wire"
)

func init() { suites["evaluate"] = benchEvaluate }

// benchEvaluate loads the API. Callward checks a key and a schema and stores each decision before it
// answers; OPA checks neither, and writes its decision log to a file.
func benchEvaluate(b *bench) {
	w := workload{rules: 1000, skills: 100}
	n := b.serve()
	ours, theirs := w.install(n), serveOPA(b, w)
	answered := 0
	counted := func() float64 {
		result := ours.run(32, *duration)
		answered += result.requests
		return result.rate
	}
	rates := b.alternate(counted, theirs.rate)
	b.expect(n.lastEvent() >= answered, "%d decisions were answered and %d events stored", answered, n.lastEvent())
	b.compare("requests, 32 connections, 1,000 rules", perSecond, rates[0], "OPA server", rates[1], atLeast(2))
	b.report("peak memory under that load", mebibytes, n.peakMemory(), atMost(100<<20))
	medians := b.alternate(ours.latency, theirs.latency)
	b.compare("median, 1 connection", seconds, medians[0], "OPA server", medians[1], atMost(1))
}

// lastEvent returns how many events the node has stored.
func (n *node) lastEvent() int {
	return must(strconv.Atoi(must(n.admin.Events(n.b.ctx, wire.EventQuery{Paging: wire.Paging{Limit: 1}})).Items[0].ID))
}

func serveOPA(b *bench, w workload) load {
	dir, address := b.tempDir(), freeAddress()
	rules := filepath.Join(dir, "firewall.rego")
	b.check(os.WriteFile(rules, []byte(w.rego()), 0o600))
	log := must(os.Create(filepath.Join(dir, "decisions.log")))
	defer log.Close()
	cmd := exec.Command(build(".", "github.com/open-policy-agent/opa"), "run", "--server", "--addr", address,
		"--skip-version-check", "--log-level", "error", "--set", "decision_logs.console=true", rules)
	cmd.Stderr = log
	l := w.load("", "")
	l.url, l.header = b.start(cmd, address).URL+"/v1/data/firewall/verdict", nil
	for i, e := range l.exchanges {
		l.exchanges[i] = exchange{`{"input":` + e.body + `}`, strings.Replace(e.want, "verdict", "result", 1)}
	}
	l.run(1, *duration/10)
	b.expect(must(log.Stat()).Size() > 0, "OPA wrote no decision log")
	return l
}
