package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

func init() { suites["scale"] = benchScale }

// sized is a server with a workspace of some size.
type sized struct {
	*node
	w     workload
	calls load
}

// benchScale compares a workspace at the limits with one that is a hundredth of it.
func benchScale(b *bench) {
	small, large := newSized(b, 1), newSized(b, 100)
	both := func(measure string, write unit, goal target, side func(sized) float64) {
		got := b.alternate(func() float64 { return side(large) }, func() float64 { return side(small) })
		b.compare(measure, write, got[0], "a hundredth", got[1], goal)
	}
	both("requests, 10,000 skills and 20,000 rules that begin with `*`", perSecond, target{}, func(s sized) float64 { return s.calls.rate() })
	both("the same, while skills change without pause", perSecond, target{}, func(s sized) float64 { return s.whileChanging().rate })
	both("slowest call meanwhile", seconds, target{}, func(s sized) float64 { return s.whileChanging().slowest })
	large.fillEvents(5_000_000)
	small.fillEvents(50_000)
	both("requests, with 5,000,000 events stored", perSecond, target{}, func(s sized) float64 { return s.calls.rate() })
	b.report("peak memory", mebibytes, large.peakMemory(), target{})
	b.report("disk for each 1,000 events", mebibytes, large.diskBytes()/float64(large.lastEvent())*1000, target{})

	for _, op := range operations {
		both(op.name, seconds, op.goal, func(s sized) float64 { return timed(op.runs, op.prepare(s)) })
	}
	both("start-up, to the first decision", seconds, target{}, func(s sized) float64 {
		s.stop()
		return timed(1, func() {
			s.start()
			b.expect(must(s.admin.Evaluate(b.ctx, s.w.calls()[1].Call)).Verdict == wire.Allow, "the first call was not allowed")
		})
	})
}

func newSized(b *bench, scale int) sized {
	s := sized{node: b.serve(), w: workload{rules: 200 * scale, skills: 100 * scale, floating: true}}
	s.calls = s.w.install(s.node)
	return s
}

func (s sized) whileChanging() (result loadResult) {
	var done atomic.Bool
	s.b.together(func() {
		defer done.Store(true)
		result = s.calls.run(32, *duration)
	}, func() {
		for i := int64(0); !done.Load(); i++ {
			must(s.admin.UpdateSkill(s.b.ctx, 1+i*7%int64(s.w.skills), wire.SkillUpdate{Version: new(time.Now().String())}))
		}
	})
	return result
}

// fillEvents serves calls until there are enough, so that the events are just what a server stores.
func (s sized) fillEvents(events int) {
	for s.lastEvent() < events {
		s.calls.run(64, time.Second)
	}
}

func (n *node) diskBytes() float64 {
	return float64(must(os.Stat(filepath.Join(n.data(), "callward.db"))).Size())
}

// largeRecord is a server with many tools, each with a schema of its own.
func largeRecord(name string, tools int) wire.Registration {
	record := skill.Record{Name: name, Kind: skill.KindMCPServer, Source: skill.SourceBYOMCP}
	list := make([]string, tools)
	for i := range list {
		schema := strings.Replace(paymentSchema, `"note"`, fmt.Sprintf(`"note%d"`, i), 1)
		list[i] = fmt.Sprintf(`{"name":"tool%d","description":%s,"input_schema":%s}`, i, must(json.Marshal(fmt.Sprint("Does step ", i, " of a refund."))), schema)
	}
	record.Manifest = []byte(`{"tools":[` + strings.Join(list, ",") + `]}`)
	return wire.Registration{Record: record}
}
