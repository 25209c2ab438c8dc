package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"
)

// bench is one suite's run. Like a test, it ends at the first failure and then cleans up.
type bench struct {
	ctx      context.Context
	suite    string
	cleanups []func()
	// environment is added to that of each server that the suite starts.
	environment []string
	// rounds has the samples behind each figure that was last measured in turns.
	rounds map[float64][]float64
}

// failure unwinds a suite.
type failure struct{ error }

func run(ctx context.Context, name string) (err error) {
	b := &bench{ctx: ctx, suite: name, rounds: map[float64][]float64{}}
	defer func() {
		for _, cleanup := range slices.Backward(b.cleanups) {
			cleanup()
		}
		cause := recover()
		if failed, ok := cause.(failure); ok {
			err = failed.error
		} else if cause != nil {
			panic(cause)
		}
	}()
	b.check(ctx.Err())
	suites[name](b)
	return nil
}

// check ends the suite if there is an error. Call it only from the suite's own goroutine.
func (b *bench) check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// expect ends the suite if an answer is wrong.
func (b *bench) expect(right bool, format string, args ...any) {
	if !right {
		b.check(fmt.Errorf("wrong answer: "+format, args...))
	}
}

// must is check for a call that has a result.
func must[T any](value T, err error) T {
	if err != nil {
		panic(failure{err})
	}
	return value
}

func (b *bench) cleanup(undo func()) { b.cleanups = append(b.cleanups, undo) }

func (b *bench) tempDir() string {
	dir := must(os.MkdirTemp("", "callward-bench-"))
	b.cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// together runs work side by side. A failure in any of it ends the suite.
func (b *bench) together(work ...func()) {
	causes := make([]any, len(work))
	var group sync.WaitGroup
	for i, run := range work {
		group.Go(func() {
			defer func() { causes[i] = recover() }()
			run()
		})
	}
	group.Wait()
	for _, cause := range causes {
		if cause != nil {
			panic(cause)
		}
	}
}

// alternate measures each side in turn, round after round, so that all meet the same noise, and
// returns each one's median.
func (b *bench) alternate(sides ...func() float64) []float64 {
	samples := make([][]float64, len(sides))
	for range *rounds {
		for i, side := range sides {
			b.check(b.ctx.Err())
			samples[i] = append(samples[i], side())
		}
	}
	return b.mediansOf(samples)
}

// interleave is alternate for the seconds of short calls. The sides take turns call by call, since the machine's
// speed changes within a round.
func (b *bench) interleave(runs int, calls ...func()) []float64 {
	samples := make([][]float64, len(calls))
	for range *rounds {
		b.check(b.ctx.Err())
		took := make([][]float64, len(calls))
		for range runs {
			for i, call := range calls {
				took[i] = append(took[i], timed(1, call))
			}
		}
		for i := range calls {
			samples[i] = append(samples[i], median(took[i]))
		}
	}
	return b.mediansOf(samples)
}

// mediansOf keeps each side's rounds, for the spread.
func (b *bench) mediansOf(samples [][]float64) []float64 {
	medians := make([]float64, len(samples))
	b.rounds = map[float64][]float64{}
	for i := range samples {
		medians[i] = median(samples[i])
		b.rounds[medians[i]] = samples[i]
	}
	return medians
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// timed returns the median of the seconds that some runs of a function take.
func timed(runs int, work func()) float64 {
	samples := make([]float64, runs)
	for i := range samples {
		start := time.Now()
		work()
		samples[i] = time.Since(start).Seconds()
	}
	return median(samples)
}

// perCall returns the mean seconds of a function that is too quick to time singly. It gets the call's number.
func perCall(work func(i int)) float64 {
	result := testing.Benchmark(func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			work(i)
		}
	})
	return result.T.Seconds() / float64(result.N)
}
