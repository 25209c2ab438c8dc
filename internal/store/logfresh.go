package store

import (
	"slices"
	"sync"

	"github.com/callward-dev/callward/internal/store/proof"
)

// freshLeaves holds the leaves of the last events that this process has committed, with none missing between
// them. It spares signing the work of reading them back. A leaf's LastLasting is its own number, or 0.
type freshLeaves struct {
	mutex  sync.Mutex
	leaves []proof.Leaf
}

// add starts anew if others have written in between, or if signing has fallen behind.
func (f *freshLeaves) add(leaves []proof.Leaf) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if held := len(f.leaves); held > 0 && (f.leaves[held-1].Number+1 != leaves[0].Number || held > 2*signBatch) {
		f.leaves = nil
	}
	f.leaves = append(f.leaves, leaves...)
}

// take returns the leaves from first on, as far as it has them, and forgets all up to last.
func (f *freshLeaves) take(first, last int64) []proof.Leaf {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if len(f.leaves) == 0 {
		return nil
	}
	leaves, start := f.leaves, f.leaves[0].Number
	end := min(max(last+1-start, 0), int64(len(leaves)))
	f.leaves = slices.Clone(leaves[end:])
	if first < start {
		return nil
	}
	return leaves[min(first-start, end):end]
}
