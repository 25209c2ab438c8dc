//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/internal/app"
)

func init() { suites["audit"] = benchAudit }

// withoutLog takes out the stamps and the signing.
var withoutLog = []edit{
	{"internal/store/tx.go", "err = s.stampEvents(tx)", ""},
	{"internal/store/logsign.go", "if err != nil || head.signed == head.last &&", "if true || head.signed == head.last &&"},
}

// benchAudit measures what the audit log costs a call, and how fast it is checked.
func benchAudit(b *bench) {
	unlogged := b.buildWith(withoutLog...)
	b.auditOn("SQLite", unlogged, func() []string { return nil })
	if *postgresURL == "" {
		b.skip("PostgreSQL", "needs -postgres")
		return
	}
	b.auditOn("PostgreSQL", unlogged, func() []string { return []string{"--db", b.database()} })
}

func (b *bench) auditOn(database, unlogged string, newData func() []string) {
	data := newData()
	ours, exportFile := b.serve(data...), filepath.Join(b.tempDir(), "audit.jsonl")
	withLog := newPausedLoad(ours)
	// The warm-up has left the small log that memory is compared with.
	ours.export(exportFile)
	forms := []struct {
		name  string
		args  []string
		small verification
	}{{"on " + database, data, ours.verify(data...)}, {"in an export from " + database, []string{exportFile}, ours.verify(exportFile)}}

	b.compareAuditCost(database, withLog, func() *node { return b.serveProgram(unlogged, newData()...) })
	stored := withLog.total().rate()

	exportSeconds := timed(1, func() { ours.export(exportFile) })
	var large verification
	for _, form := range forms {
		rate := b.alternate(func() float64 {
			large = ours.verify(form.args...)
			return float64(large.events) / large.seconds
		})
		b.expect(large.events >= int64(withLog.total().requests), "only %d events were verified", large.events)
		b.compare("events verified, "+form.name, perSecond, rate[0], "evaluate", stored, atLeast(5))
		b.compare(fmt.Sprintf("peak memory, verifying %d events %s", large.events, form.name), mebibytes, large.memory,
			fmt.Sprint(form.small.events, " events"), form.small.memory, atMost(1.25))
	}
	b.compare("events exported, on "+database, perSecond, float64(large.events)/exportSeconds, "evaluate", stored, target{})
	b.report(fmt.Sprintf("an inclusion proof among %d events, on %s", large.events, database), seconds,
		timed(9, func() { must(ours.admin.ProveEvent(b.ctx, large.events/3)) }), target{})
	ours.stop()
}

// compareAuditCost uses two servers without the log. What they differ by is the noise that is left.
func (b *bench) compareAuditCost(database string, withLog *pausedLoad, serveUnlogged func() *node) {
	one, other := newPausedLoad(serveUnlogged()), newPausedLoad(serveUnlogged())
	b.takeTurns(withLog, one, other)
	with, without := withLog.total(), sum(one.total(), other.total())
	unsigned := must(withLog.admin.LogStatus(b.ctx)).Unsigned
	b.expect(float64(unsigned) < 2*with.rate(), "the turns left %d events unsigned, more than those of two seconds", unsigned)
	for _, side := range []*pausedLoad{one, other} {
		b.expect(must(side.admin.LogStatus(b.ctx)).Signed == 0, "a side without the log signed")
		side.stop()
	}
	b.compare("requests with the audit log, on "+database, perSecond, b.rateOf(withLog), "without", b.rateOf(one, other), atLeast(0.95))
	b.compare("the control: one server without it, on "+database, perSecond, b.rateOf(one), "the other", b.rateOf(other), target{})
	b.compare("the server's processor time with the log, on "+database, seconds, with.cost(), "without", without.cost(), target{})
}

func (n *node) export(path string) {
	file := must(os.Create(path))
	n.b.check(errors.Join(n.admin.ExportLog(n.b.ctx, file), file.Close()))
}

// verification is one run of `callward audit verify`, with its peak memory.
type verification struct {
	events          int64
	seconds, memory float64
}

func (n *node) verify(args ...string) (run verification) {
	var output bytes.Buffer
	cmd := n.command(append([]string{"audit", "verify", "--format", "json"}, args...)...)
	cmd.Stdout, cmd.Stderr = &output, os.Stderr
	start, ended := time.Now(), make(chan error)
	n.b.check(cmd.Start())
	go func() { ended <- cmd.Wait() }()
	for {
		run.memory = max(run.memory, peakMemoryOf(cmd.Process.Pid))
		select {
		case <-time.After(10 * time.Millisecond):
		case err := <-ended:
			run.seconds = time.Since(start).Seconds()
			n.b.expect(err == nil, "%v: %s", err, &output)
			var result app.Verification
			n.b.check(json.Unmarshal(output.Bytes(), &result))
			run.events = result.Logs[0].Signed
			return run
		}
	}
}
