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
	w, data := workload{rules: 1000, skills: 100}, newData()
	ours, other := b.serve(data...), b.serveProgram(unlogged, newData()...)
	withLog, without := &signedLoad{node: ours, load: w.install(ours)}, &signedLoad{node: other, load: w.install(other)}
	// A first round warms both up, and leaves the small log that memory is compared with.
	withLog.rate()
	without.rate()
	few, exportFile := withLog.requests, filepath.Join(ours.home, "audit.jsonl")
	ours.export(exportFile)
	forms := []struct {
		name  string
		args  []string
		small verification
	}{{"on " + database, data, ours.verify(data...)}, {"in an export from " + database, []string{exportFile}, ours.verify(exportFile)}}

	// Single rounds differ by more than the target allows.
	rates := b.alternateFor(5**rounds, withLog.rate, without.rate)
	b.expect(must(ours.admin.LogStatus(b.ctx)).Signed > int64(withLog.requests) && must(other.admin.LogStatus(b.ctx)).Signed == 0, "the wrong side signed")
	b.compare("requests with the audit log, on "+database, perSecond, rates[0], "without", rates[1], atLeast(0.95))
	b.compare("the server's processor time for each, on "+database, seconds, withLog.cost(), "without", without.cost(), target{})
	// At once, both meet the very same noise. The rounds are long, since each ends with a wait for the disk that no call has.
	var beside float64
	atOnce := b.alternate(func() (rate float64) {
		b.together(func() { rate = withLog.rateFor(4 * *duration) }, func() { beside = without.rateFor(4 * *duration) })
		return rate
	}, func() float64 { return beside })
	b.compare("requests with both loaded at once, on "+database, perSecond, atOnce[0], "without", atOnce[1], atLeast(0.95))
	other.stop()

	for withLog.requests < 10*few && b.ctx.Err() == nil {
		withLog.rate()
	}
	exportSeconds := timed(1, func() { ours.export(exportFile) })
	var large verification
	for _, form := range forms {
		rate := b.alternate(func() float64 {
			large = ours.verify(form.args...)
			return float64(large.events) / large.seconds
		})
		b.expect(large.events >= int64(withLog.requests), "only %d events were verified", large.events)
		b.compare("events verified, "+form.name, perSecond, rate[0], "evaluate", rates[0], atLeast(5))
		b.compare(fmt.Sprintf("peak memory, verifying %d events %s", large.events, form.name), mebibytes, large.memory,
			fmt.Sprint(form.small.events, " events"), form.small.memory, atMost(1.25))
	}
	b.compare("events exported, on "+database, perSecond, float64(large.events)/exportSeconds, "evaluate", rates[0], target{})
	b.report(fmt.Sprintf("an inclusion proof among %d events, on %s", large.events, database), seconds,
		timed(9, func() { must(ours.admin.ProveEvent(b.ctx, large.events/3)) }), target{})
	ours.stop()
}

// signedLoad is a load whose rounds last until their events are signed, so that none of that work is left out.
type signedLoad struct {
	*node
	load             load
	requests         int
	processorSeconds float64
}

func (l *signedLoad) rate() float64 { return l.rateFor(*duration) }

func (l *signedLoad) rateFor(length time.Duration) float64 {
	start, before := time.Now(), l.processorTime()
	requests := l.load.run(32, length).requests
	must(l.admin.Checkpoint(l.b.ctx))
	rate := float64(requests) / time.Since(start).Seconds()
	l.settle()
	l.requests, l.processorSeconds = l.requests+requests, l.processorSeconds+l.processorTime()-before
	return rate
}

func (l *signedLoad) cost() float64 { return l.processorSeconds / float64(l.requests) }

// settle waits until the events are indexed, which would otherwise slow the next round.
func (*node) settle() { time.Sleep(1200 * time.Millisecond) }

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
