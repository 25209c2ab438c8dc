//go:build linux

package main

import (
	"math/rand/v2"
	"syscall"
	"time"
)

// Turns are short and many, since the machine's speed changes by more than a few percent within seconds.
const turnsPerRound, turnsPerDuration = 40, 4

// served is what a server did in some turns.
type served struct{ requests, seconds, processorSeconds float64 }

func (s served) rate() float64 { return s.requests / s.seconds }
func (s served) cost() float64 { return s.processorSeconds / s.requests }

func sum(all ...served) (total served) {
	for _, s := range all {
		total = served{total.requests + s.requests, total.seconds + s.seconds, total.processorSeconds + s.processorSeconds}
	}
	return total
}

// pausedLoad is the load of a server that is paused between its turns. So what its process does after the
// replies, such as signing and indexing, falls into its own turns. The kernel and PostgreSQL are not paused.
type pausedLoad struct {
	*node
	load     load
	requests [][]byte
	rounds   []served
}

// newPausedLoad warms the server up.
func newPausedLoad(n *node) *pausedLoad {
	l := workload{rules: 1000, skills: 100}.install(n)
	l.rate()
	return &pausedLoad{node: n, load: l, requests: l.encode(), rounds: make([]served, *rounds)}
}

func (l *pausedLoad) signal(signal syscall.Signal) { l.b.check(syscall.Kill(l.pid, signal)) }

func (l *pausedLoad) total() served { return sum(l.rounds...) }

func (l *pausedLoad) turn() served {
	before, start := l.processorTime(), time.Now()
	l.signal(syscall.SIGCONT)
	requests := l.load.send(l.requests, 32, *duration/turnsPerDuration).requests
	l.signal(syscall.SIGSTOP)
	return served{float64(requests), time.Since(start).Seconds(), l.processorTime() - before}
}

// takeTurns loads the sides in random order, so that none always follows the same other.
func (b *bench) takeTurns(sides ...*pausedLoad) {
	for _, side := range sides {
		side.signal(syscall.SIGSTOP)
	}
	for turn := range *rounds * turnsPerRound {
		b.check(b.ctx.Err())
		for _, i := range rand.Perm(len(sides)) { //nolint:gosec // only an order
			round := &sides[i].rounds[turn/turnsPerRound]
			*round = sum(*round, sides[i].turn())
		}
	}
	for _, side := range sides {
		side.signal(syscall.SIGCONT)
	}
}

// rateOf returns the rate over all the sides' turns. A median would leave out work that comes only now and then.
func (b *bench) rateOf(sides ...*pausedLoad) float64 {
	var total served
	rates := make([]float64, *rounds)
	for i := range rates {
		var round served
		for _, side := range sides {
			round = sum(round, side.rounds[i])
		}
		total, rates[i] = sum(total, round), round.rate()
	}
	b.rounds[total.rate()] = rates
	return total.rate()
}
