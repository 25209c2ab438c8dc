package mcp

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// reportLifetime bounds how long a server's silent change can go unnoticed while it is being called.
	reportLifetime   = 5 * time.Minute
	maxReportedNames = 20_000
)

// reportedTools remembers which tools Callward has lately been told of. It only saves listings: with an
// empty one, the server is asked again.
type reportedTools struct {
	names atomic.Pointer[nameSet]
	// turn, if not nil, makes calls share one listing. Calls of different clients do not wait for each other.
	turn chan struct{}
}

// current returns the set to consult, and to add to after a listing that starts now. If the server
// announces a change meanwhile, that listing lands in a set that nobody reads.
func (r *reportedTools) current() *nameSet {
	names := r.names.Load()
	if names == nil || time.Since(names.since) > reportLifetime {
		names = &nameSet{since: time.Now(), names: map[string]bool{}}
		r.names.Store(names)
	}
	return names
}

func (r *reportedTools) forget() { r.names.Store(nil) }

type nameSet struct {
	since time.Time
	mu    sync.RWMutex
	names map[string]bool
}

func (s *nameSet) has(name string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.names[name]
}

func (s *nameSet) add(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.names) > maxReportedNames {
		clear(s.names)
	}
	for _, name := range names {
		s.names[name] = true
	}
}
