package server

import (
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/callward-dev/callward/internal/gate"
	"github.com/callward-dev/callward/problem"
	"github.com/callward-dev/callward/wire"
)

var refusals = sync.OnceValue(func() *prometheus.CounterVec {
	return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "callward_refused_requests_total", Help: "Requests that were answered with a problem."}, []string{"status"})
})

func init() { addRoutes((*Server).metricRoutes) }

// metricRoutes serves totals of the whole node. No label names a workspace, key, skill or tool.
func (s *Server) metricRoutes() {
	decisions := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "callward_decisions_total", Help: "Stored decisions."}, []string{"verdict"})
	took := prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "callward_decision_seconds", Help: "Time to decide a call and store the decision.", Buckets: prometheus.ExponentialBuckets(50e-6, 3, 11),
	})
	byVerdict := map[wire.Verdict]prometheus.Counter{}
	for _, verdict := range []wire.Verdict{wire.Allow, wire.Audit, wire.Sanitize, wire.PendingApproval, wire.Deny} {
		byVerdict[verdict] = decisions.WithLabelValues(string(verdict))
	}
	s.Gate.Observe(func(o gate.Observation) {
		byVerdict[o.Decision.Verdict].Inc()
		took.Observe(time.Since(o.Began).Seconds())
	})
	waiting := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "callward_waiting_requests", Help: "Requests that are waiting for a person."},
		func() float64 { return float64(s.Gate.Waiting()) })
	registry := prometheus.NewRegistry()
	registry.MustRegister(decisions, took, waiting, refusals(), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	scrape := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})

	// The key may come from memory, so that metrics can be read while the database is down.
	rt := route{pattern: "GET /metrics", role: wire.RoleMember, decides: true, summary: "Get this node's Prometheus metrics, with a key of the first workspace"}
	s.mount(rt, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.authorize(r, rt)
		if err == nil && caller.Workspace != s.FirstWorkspace {
			err = problem.New(problem.StatusForbidden, "metrics cover all workspaces, so they need a key of the first one")
		}
		if err != nil {
			writeError(w, r, err)
			return
		}
		scrape.ServeHTTP(w, r)
	}))
}
