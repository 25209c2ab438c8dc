// Package proof makes a workspace's events provable: an RFC 6962 tree of them, C2SP checkpoints and
// inclusion proofs, and the checks of all these. It knows no database. docs/audit.md has the formats.
package proof

import (
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"math/bits"
	"slices"

	"golang.org/x/mod/sumdb/tlog"
)

// maxSize is far more events than a log can have, and keeps the arithmetic on them from overflowing.
const maxSize = 1 << 60

// Hash is a SHA-256 hash. In JSON it is base64.
type Hash = tlog.Hash

// Leaf is what the tree holds of one event. It outlives the event, and gives away nothing but its time.
type Leaf struct {
	// Number is the event's id, which is one more than the leaf's index.
	Number int64 `json:"id"`
	// Time is in microseconds since 1970.
	Time int64 `json:"time"`
	// LastLasting is the newest event, up to this one, that outlasts the retention. So the last leaf of a
	// gap proves that none such is in it.
	LastLasting int64 `json:"last_lasting"`
	// Digest is the hash of the event's record.
	Digest Hash `json:"sha256"`
}

func (l Leaf) appendTo(out []byte) []byte {
	for _, number := range [...]int64{l.Number, l.Time, l.LastLasting} {
		out = binary.BigEndian.AppendUint64(out, uint64(number)) //nolint:gosec // Every bit is kept.
	}
	return append(out, l.Digest[:]...)
}

func (l Leaf) node() Node {
	var buffer [3*8 + sha256.Size]byte
	return Node{End: l.Number, Hash: tlog.RecordHash(l.appendTo(buffer[:0]))}
}

// Node is the hash of 2^Level events, of which End is the last.
type Node struct {
	Level int
	End   int64
	Hash  Hash
}

// Span stands for a run of events: the fewest hashes that cover all but the last, and the leaf of the
// last. A gap that pruning leaves is one, and so is a whole tree, whose First is 1.
type Span struct {
	First  int64  `json:"first"`
	Hashes []Hash `json:"hashes"`
	Last   Leaf   `json:"last"`
}

// SpanOf returns the span of one event.
func SpanOf(leaf Leaf) Span { return Span{First: leaf.Number, Last: leaf} }

// Absent returns the gap of events that were gone before the log began. Its leaf names its first event,
// so that it cannot be stretched over others.
func Absent(first, last int64) Span {
	gap := Lost(first, last)
	gap.Last.Digest = sha256.Sum256(binary.BigEndian.AppendUint64(nil, uint64(first))) //nolint:gosec // It is positive.
	return gap
}

// Lost returns the gap of events that were missing or forged when their turn came to be signed. It
// lets the log go on, and never passes a check.
func Lost(first, last int64) Span {
	gap := Span{First: first, Last: Leaf{Number: last, LastLasting: last}}
	for range gap.cover() {
		gap.Hashes = append(gap.Hashes, Hash{})
	}
	return gap
}

// IsPruned reports whether a gap has only events that end with the retention.
func (s *Span) IsPruned() bool { return s.Last.LastLasting < s.First }

// IsAbsent reports whether a gap's events were gone before the log began.
func (s *Span) IsAbsent() bool { return s.Last == Absent(s.First, s.Last.Number).Last }

// cover yields the nodes that Hashes stands for, without their hashes.
func (s *Span) cover() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for at, end := s.First-1, s.Last.Number-1; at < end; {
			level := min(bits.TrailingZeros64(uint64(at)), bits.Len64(uint64(end-at))-1) //nolint:gosec // Neither is negative.
			at += 1 << level
			if !yield(Node{Level: level, End: at}) {
				return
			}
		}
	}
}

// IsWellFormed reports whether a span that was read from somewhere may be used.
func (s *Span) IsWellFormed() bool {
	return 1 <= s.First && s.First <= s.Last.Number && s.Last.Number <= maxSize && len(s.Hashes) == len(Lost(s.First, s.Last.Number).Hashes)
}

// Nodes returns the nodes that cover a well-formed span, in order, with that of its last leaf.
func (s *Span) Nodes() []Node {
	nodes := make([]Node, 0, len(s.Hashes)+1)
	for node := range s.cover() {
		node.Hash = s.Hashes[len(nodes)]
		nodes = append(nodes, node)
	}
	return append(nodes, s.Last.node())
}

// Extend adds the well-formed span that follows s. The zero Span takes any. visit, if not nil, gets each
// node that becomes known, which is when the event after it is added.
func (s *Span) Extend(next Span, visit func(Node)) {
	if s.First == 0 {
		s.First = next.First
	} else {
		s.push(s.Last.node(), visit)
	}
	s.Last = next.Last
	if len(next.Hashes) > 0 {
		for _, node := range next.Nodes()[:len(next.Hashes)] {
			s.push(node, visit)
		}
	}
}

// push adds a node, and joins it with those before it for as long as they make a whole subtree.
func (s *Span) push(node Node, visit func(Node)) {
	for {
		if visit != nil {
			visit(node)
		}
		parentSize := int64(2) << node.Level
		if node.End%parentSize != 0 || node.End-parentSize < s.First-1 {
			s.Hashes = append(s.Hashes, node.Hash)
			return
		}
		left := len(s.Hashes) - 1
		node.Level, node.Hash = node.Level+1, tlog.NodeHash(s.Hashes[left], node.Hash)
		s.Hashes = s.Hashes[:left]
	}
}

// Size returns how many events a whole tree has.
func (s *Span) Size() int64 { return s.Last.Number }

// Root returns the hash of a whole tree.
func (s *Span) Root() Hash {
	if s.First == 0 {
		return sha256.Sum256(nil)
	}
	root := s.Last.node().Hash
	for _, hash := range slices.Backward(s.Hashes) {
		root = tlog.NodeHash(hash, root)
	}
	return root
}

// EachNode visits the nodes of a well-formed span, and those that its last leaf completes.
func (s *Span) EachNode(visit func(Node)) {
	joined := Span{First: s.First}
	for _, node := range s.Nodes() {
		joined.push(node, visit)
	}
}
