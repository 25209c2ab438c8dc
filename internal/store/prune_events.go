package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/internal/store/change"
	"github.com/callward-dev/callward/internal/store/proof"
	"github.com/callward-dev/callward/wire"
)

// pruneEvents puts gaps in place of the events that are past the retention. It first says so in a signed
// event, without which a gap fails the log's check.
func (s *Store) pruneEvents(ctx context.Context, workspace int64, retention time.Duration) error {
	log, err := s.log(workspace)
	if err == nil {
		err = s.SignLog(ctx, workspace)
	}
	before, isRecorded := Now().Add(-retention), false
	for err == nil {
		var batch *eventBatch
		if batch, err = s.Read(ctx, workspace).oldEvents(before, log); err != nil || batch.last <= batch.after {
			break
		}
		if len(batch.leaves) > 0 && !isRecorded {
			isRecorded = true
			err = s.recordPruning(ctx, workspace, before, retention)
		}
		if err == nil {
			err = s.yielding(ctx, workspace, batch.delete)
		}
		if block := batch.first / blockSize; err == nil && (batch.last+1)/blockSize > block {
			err = s.dropUnusedTerms(ctx, workspace, block)
		}
	}
	return err
}

// recordPruning also records a retention that differs from the last one, since the last pruning's event will be pruned itself.
func (s *Store) recordPruning(ctx context.Context, workspace int64, before time.Time, retention time.Duration) error {
	earlier, err := s.Read(ctx, workspace).Events(wire.EventQuery{Type: wire.EventEventsPruned, Paging: wire.Paging{Limit: 1}})
	pruning := proof.Pruning{RetentionSeconds: retention.Seconds()}
	var last proof.Pruning
	if len(earlier.Items) > 0 && json.Unmarshal(earlier.Items[0].Details, &last) == nil && last != pruning {
		changed := wire.Event{Type: wire.EventRetentionChanged, Message: "Events are now pruned under another retention.", Changes: change.Between(last, pruning)}
		err = s.recordSigned(ctx, workspace, changed, nil)
	}
	if err != nil {
		return err
	}
	message := fmt.Sprintf("Decisions and other routine events from before %s were pruned.", before.Format(time.RFC3339))
	return s.recordSigned(ctx, workspace, wire.Event{Type: wire.EventEventsPruned, Message: message}, pruning)
}

// recordSigned stores an event that speaks of the log itself, and returns once a checkpoint covers it.
func (s *Store) recordSigned(ctx context.Context, workspace int64, event wire.Event, details any) error {
	event.Actor = logKeeper
	err := s.Submit(workspace, &Job{Run: func(tx *Tx) error { return tx.Record(event, details) }})
	if err != nil {
		return err
	}
	return s.SignLog(ctx, workspace)
}

// stretchLevel is that of the subtrees that are pruned one at a time.
const (
	stretchLevel = 9
	stretchSize  = 1 << stretchLevel
)

// eventBatch is some old, signed events within one stretch.
type eventBatch struct {
	// It follows the event after. first is the first that is stored, and it ends with last.
	after, first, last int64
	// leaves are those of the events that go.
	leaves []proof.Leaf
	// isDamaged says that the stretch is not what was signed. Its events stay, as the evidence.
	isDamaged bool
}

func (r *Reader) oldEvents(before time.Time, log *eventLog) (*eventBatch, error) {
	batch := &eventBatch{}
	err := scanOne(r, `SELECT pruned_event,
		coalesce((SELECT min(e.id) FROM events e WHERE e.id > (workspaces.id << 40) + pruned_event AND e.id < (workspaces.id + 1) << 40), 0)
		FROM workspaces WHERE id = $1`, []any{r.Workspace}, &batch.after, &batch.first)
	batch.first &= maxEventNumber
	if err != nil || batch.first == 0 {
		return batch, err
	}
	_, _, tree, err := r.ownHead(log)
	if err != nil || batch.first > tree.Size() {
		return batch, err
	}
	start := (batch.first - 1) / stretchSize * stretchSize
	end, found := min(start+stretchSize, tree.Size()), newTreeHashes(r)
	batch.last = end
	err = r.walkLeaves(start+1, end, func(e *loggedEvent, leaf proof.Leaf) error {
		found.addSpan(proof.SpanOf(leaf))
		switch number := e.number(); {
		// An event that was tampered with stays too.
		case number < batch.first || number > batch.last || !e.isIntact(log.key):
		case e.time >= micros(before):
			batch.last = number - 1
		case !e.stamp.Lasting:
			batch.leaves = append(batch.leaves, leaf)
		}
		return nil
	}, found.addSpan)
	if err != nil || len(batch.leaves) == 0 {
		return batch, err
	}
	// A leaf depends on the events before it, and a gap that was made of wrong ones could never be mended.
	isSigned, err := found.areSigned(start, &tree)
	if batch.isDamaged = !isSigned; batch.isDamaged {
		batch.leaves = nil
	}
	return batch, err
}

// areSigned reports whether the known hashes make up the stretch that follows an event, as it was signed.
func (t treeHashes) areSigned(after int64, tree *proof.Span) (bool, error) {
	// The newest stretch has no stored hash yet, and is in the tree's own.
	signed := slices.DeleteFunc(tree.Nodes(), func(node proof.Node) bool { return node.End <= after })
	if end := after + stretchSize; end < tree.Size() {
		hash, err := t.stored(stretchLevel, end)
		if err != nil && !errors.Is(err, proof.ErrUnprovable) {
			return false, err
		}
		signed = []proof.Node{{Level: stretchLevel, End: end, Hash: hash}}
	}
	return !slices.ContainsFunc(signed, func(node proof.Node) bool {
		hash, isKnown := t.workOut(node.Level, node.End)
		return !isKnown || hash != node.Hash
	}), nil
}

// delete does nothing if another node has got there first.
func (batch *eventBatch) delete(tx *Tx) error {
	moved, err := affected(tx.exec("UPDATE workspaces SET pruned_event = $3 WHERE id = $1 AND pruned_event = $2", tx.Workspace, batch.after, batch.last))
	if moved > 0 && batch.isDamaged {
		slog.Warn("old events are not pruned, since their part of the audit log was tampered with; `callward audit verify` says more",
			"workspace", tx.Workspace, "first", batch.first, "last", batch.last)
	}
	if err != nil || moved == 0 || len(batch.leaves) == 0 {
		return err
	}
	gaps, err := batch.gaps(tx)
	for i := 0; i < len(gaps) && err == nil; i++ {
		err = tx.replaceWithGap(gaps[i], batch.leaves[0].Number)
	}
	return err
}

// dropUnusedTerms deletes the rows of a pruned block's index that list none of the events that stay.
func (s *Store) dropUnusedTerms(ctx context.Context, workspace, block int64) error {
	staying := newBlockIndex(block)
	err := s.Read(ctx, workspace).eachInBlock(block, staying.add)
	if err != nil {
		return err
	}
	// They are named, since the index has no key that leads from a block to its terms.
	unused := slices.DeleteFunc(allTermKeys(), func(term string) bool { return staying.postings[term] != nil })
	if len(unused) == 0 {
		return nil
	}
	return s.yielding(ctx, workspace, func(tx *Tx) error {
		where := among(tx.filter().and("block = ?", block), "term", unused)
		_, err := tx.exec("DELETE FROM event_terms"+where.String(), where.args...)
		return err
	})
}

// gaps joins the leaves that follow one another, the first of them to the gap before it. So what is left of
// pruned events grows with the lasting ones and the checkpoints handed out, and not with their own number.
func (batch *eventBatch) gaps(tx *Tx) ([]proof.Span, error) {
	before := batch.leaves[0].Number - 1
	pins, err := scanAll(tx, "SELECT size FROM log_pins WHERE workspace_id = $1 AND size BETWEEN $2 AND $3", []any{tx.Workspace, before, batch.last}, column[int64])
	if err != nil {
		return nil, err
	}
	var encoded []byte
	err = scanOne(tx, "SELECT detail FROM log_gaps WHERE workspace_id = $1 AND last_event = $2", []any{tx.Workspace, before}, &encoded)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return nil, err
	}
	var gaps []proof.Span
	var earlier proof.Span
	if json.Unmarshal(encoded, &earlier) == nil && earlier.IsWellFormed() && earlier.IsPruned() && earlier.Last.Number == before && !slices.Contains(pins, before) {
		gaps = append(gaps, earlier)
	}
	for _, leaf := range batch.leaves {
		if len(gaps) == 0 || gaps[len(gaps)-1].Last.Number != leaf.Number-1 || slices.Contains(pins, leaf.Number-1) {
			gaps = append(gaps, proof.Span{})
		}
		gaps[len(gaps)-1].Extend(proof.SpanOf(leaf), nil)
	}
	return gaps, nil
}

// replaceWithGap deletes the events from first on that a gap stands for, and the hashes that no proof needs now.
func (tx *Tx) replaceWithGap(gap proof.Span, first int64) error {
	from, last := max(gap.First, first), gap.Last.Number
	if err := tx.countEarly(from, last); err != nil {
		return err
	}
	events := tx.eventsBetween(from, last)
	if _, err := tx.exec("DELETE FROM events"+events.String(), events.args...); err != nil {
		return err
	}
	if gap.First < first {
		if _, err := tx.exec("DELETE FROM log_gaps WHERE workspace_id = $1 AND last_event = $2", tx.Workspace, first-1); err != nil {
			return err
		}
	}
	start := gap.First
	for _, node := range gap.Nodes() {
		if node.Level > tileLevel {
			if _, err := tx.exec("DELETE FROM log_nodes WHERE workspace_id = $1 AND last_event >= $2 AND last_event < $3", tx.Workspace, start, node.End); err != nil {
				return err
			}
		}
		start = node.End + 1
	}
	return tx.saveGap(gap)
}
