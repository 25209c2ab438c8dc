//go:build linux

package main

import (
	"syscall"
	"time"
)

// Turns are short and many, since the machine's speed changes by more than a few percent within seconds.
const turnsPerRound, turnLength = 40, 500 * time.Millisecond

// pausedLoad is the load of a server that is paused between its turns. So what the server does after its
// replies, such as signing and indexing, falls into its own turns and no other's.
type pausedLoad struct {
	*node
	load                      load
	requests                  int
	seconds, processorSeconds float64
}

// newPausedLoad warms the server up.
func newPausedLoad(n *node) *pausedLoad {
	l := &pausedLoad{node: n, load: workload{rules: 1000, skills: 100}.install(n)}
	l.load.rate()
	return l
}

func (l *pausedLoad) signal(signal syscall.Signal) { l.b.check(syscall.Kill(l.pid, signal)) }

// turn returns its rate.
func (l *pausedLoad) turn() float64 {
	start, before := time.Now(), l.processorTime()
	l.signal(syscall.SIGCONT)
	requests := l.load.run(32, turnLength).requests
	l.signal(syscall.SIGSTOP)
	took := time.Since(start).Seconds()
	l.requests, l.seconds, l.processorSeconds = l.requests+requests, l.seconds+took, l.processorSeconds+l.processorTime()-before
	return float64(requests) / took
}

func (l *pausedLoad) cost() float64 { return l.processorSeconds / float64(l.requests) }

// takeTurns returns each side's rate over all its turns. A median would leave out work that comes only now and then.
func (b *bench) takeTurns(sides ...*pausedLoad) (rates []float64) {
	samples := make([][]float64, len(sides))
	for i, side := range sides {
		samples[i] = make([]float64, *rounds)
		side.signal(syscall.SIGSTOP)
	}
	for round := range *rounds {
		for range turnsPerRound {
			b.check(b.ctx.Err())
			for i, side := range sides {
				samples[i][round] += side.turn() / turnsPerRound
			}
		}
	}
	b.rounds = map[float64][]float64{}
	for i, side := range sides {
		side.signal(syscall.SIGCONT)
		rates = append(rates, float64(side.requests)/side.seconds)
		b.rounds[rates[i]] = samples[i]
	}
	return rates
}
