package store

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/internal/store/proof"
	"github.com/callward-dev/callward/problem"
	"github.com/callward-dev/callward/wire"
)

// signBatch is the most events that one checkpoint adds.
const signBatch = 32 << 10

// logKeeper is the actor of the events that speak of the log itself.
var logKeeper = wire.Actor{Name: "callward"}

// logHead is how far a workspace's log has come, as it is stored.
type logHead struct {
	signed, last int64
	// time is when the checkpoint was signed.
	time             int64
	checkpoint, tree []byte
}

func (r *Reader) logHead() (h logHead, err error) {
	err = scanOne(r, "SELECT signed_event, "+lastEvent+`, coalesce(h.time, 0), h.checkpoint, h.tree
		FROM workspaces LEFT JOIN log_heads h ON h.workspace_id = workspaces.id WHERE workspaces.id = $1`,
		[]any{r.Workspace}, &h.signed, &h.last, &h.time, &h.checkpoint, &h.tree)
	return h, err
}

func (h *logHead) isEmpty() bool { return h.signed == 0 && h.checkpoint == nil }

// open returns the checkpoint and its tree, if they agree and the log of the origin has signed them.
func (h *logHead) open(origin string) (checkpoint proof.Checkpoint, tree proof.Span, ok bool) {
	if h.isEmpty() {
		return checkpoint, tree, true
	}
	checkpoint, err := proof.OpenCheckpoint(string(h.checkpoint))
	ok = err == nil && json.Unmarshal(h.tree, &tree) == nil && tree.First == 1 && tree.IsWellFormed() &&
		checkpoint.Origin == origin && checkpoint.Size == h.signed && tree.Size() == h.signed && checkpoint.Root == tree.Root()
	return checkpoint, tree, ok
}

func logProblem(what string) error {
	return problem.New(problem.StatusConflict, "%s; `callward audit verify` says more", what)
}

// ownHead reads the head, and refuses one from which signing would fork the log.
func (r *Reader) ownHead(log *eventLog) (head logHead, checkpoint proof.Checkpoint, tree proof.Span, err error) {
	highest := log.highest.Load()
	if head, err = r.logHead(); err != nil {
		return head, checkpoint, tree, err
	}
	checkpoint, tree, ok := head.open(log.key.Origin())
	switch {
	case !ok:
		err = logProblem("the audit log's stored checkpoint was changed, so nothing more is signed")
	case head.signed < highest:
		err = logProblem(fmt.Sprintf("the audit log went back from %d signed events to %d, so this node signs no more", highest, head.signed))
	default:
		log.saw(head.signed)
	}
	return head, checkpoint, tree, err
}

// SignLog extends a workspace's checkpoint over the events that are stored by now. Any node may, at any time.
func (s *Store) SignLog(ctx context.Context, workspace int64) error {
	log, err := s.log(workspace)
	if err != nil {
		return err
	}
	reader := s.Read(ctx, workspace)
	head, err := reader.logHead()
	// A head that this node has not seen is checked below, even if there is nothing to sign.
	if err != nil || head.signed == head.last && head.signed == log.highest.Load() {
		return err
	}
	// Taking in ends with an event of its own.
	goal := max(head.last, log.takenIn+1)
	for ctx.Err() == nil {
		head, _, tree, err := reader.ownHead(log)
		if err != nil || head.signed >= min(goal, head.last) {
			return err
		}
		if err := s.signNext(ctx, reader, log, head, tree); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// signing is the growth of a tree from one checkpoint to the next.
type signing struct {
	log  *eventLog
	from int64
	tree proof.Span
	// nodes has the values of the rows of log_nodes, and gaps what stands for events that were not there.
	nodes      []any
	gaps       []proof.Span
	checkpoint proof.Checkpoint
}

func (s *Store) signNext(ctx context.Context, reader *Reader, log *eventLog, head logHead, tree proof.Span) (err error) {
	last := head.last
	if head.signed < log.takenIn {
		if last, err = s.takeIn(ctx, reader.Workspace, log, head.signed); err != nil {
			return err
		}
	}
	next := &signing{log: log, from: head.signed, tree: tree}
	if err := next.read(reader, last); err != nil {
		return err
	}
	// Were a power cut to take signed events, it would look like tampering.
	if err := s.db.flush(); err != nil {
		return err
	}
	if next.checkpoint, err = log.key.Sign(&next.tree); err != nil {
		return err
	}
	return s.Submit(reader.Workspace, &Job{Run: next.save})
}

// read adds a batch of the events up to last. Their stamps are enough: one that was changed since it was
// written gets the leaf of what was written.
func (s *signing) read(r *Reader, last int64) error {
	var key int64
	var storedTime any
	var stored sql.RawBytes
	// A leaf's nodes are visited when the next is added, and by then the tree's last leaf is that one.
	var lastLasting int64
	keep := func(node proof.Node) {
		if node.Level >= tileLevel {
			s.nodes = append(s.nodes, r.Workspace, node.End, node.Level, slices.Clone(node.Hash[:]), lastLasting)
		}
	}
	extend := func(next proof.Span) {
		lastLasting = s.tree.Last.LastLasting
		s.tree.Extend(next, keep)
	}
	skipTo := func(last int64) {
		if first := s.tree.Size() + 1; first <= last {
			gap := proof.Lost(first, last)
			if last <= s.log.takenIn {
				gap = proof.Absent(first, last)
			} else {
				slog.Warn("events were removed, changed or forged before they were signed", "workspace", r.Workspace, "first", first, "last", last)
			}
			s.gaps = append(s.gaps, gap)
			extend(gap)
		}
	}
	fresh := s.log.fresh.take(s.from+1, min(last, s.from+signBatch))
	for _, leaf := range fresh {
		leaf.LastLasting = max(leaf.LastLasting, s.tree.Last.LastLasting)
		extend(proof.SpanOf(leaf))
	}
	if len(fresh) > 0 {
		return nil
	}
	count, where := 0, r.eventsBetween(s.from+1, last)
	err := r.query("SELECT id, time, stamp FROM events"+where.String()+" ORDER BY id LIMIT "+strconv.Itoa(signBatch), where.args, func(rows *sql.Rows) error {
		if err := rows.Scan(&key, &storedTime, &stored); err != nil {
			return err
		}
		count++
		number := key & maxEventNumber
		when, _ := storedTime.(int64)
		if stamp, ok := proof.ParseStamp(stored); ok && s.log.key.Made(stamp, number, when) {
			skipTo(number - 1)
			extend(proof.SpanOf(stamp.Leaf(number, when, s.tree.Last.LastLasting)))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if count == signBatch {
		last = key & maxEventNumber
	}
	skipTo(last)
	return nil
}

// save stores the checkpoint, unless another was stored meanwhile.
func (s *signing) save(tx *Tx) error {
	size := s.checkpoint.Size
	moved, err := affected(tx.exec("UPDATE workspaces SET signed_event = $3 WHERE id = $1 AND signed_event = $2", tx.Workspace, s.from, size))
	if err != nil || moved == 0 {
		return err
	}
	tree, err := json.Marshal(&s.tree)
	if err != nil {
		return err
	}
	if _, err := tx.exec(`INSERT INTO log_heads (workspace_id, time, checkpoint, tree) VALUES ($1, $2, $3, $4)
		ON CONFLICT (workspace_id) DO UPDATE SET time = excluded.time, checkpoint = excluded.checkpoint, tree = excluded.tree`,
		tx.Workspace, micros(Now()), []byte(s.checkpoint.Text), tree); err != nil {
		return err
	}
	const nodeColumns = 5
	for values := range slices.Chunk(s.nodes, rowsPerStatement*nodeColumns) {
		if _, err := tx.exec("INSERT INTO log_nodes (workspace_id, last_event, level, hash, last_lasting) VALUES "+placeholders(len(values), nodeColumns)+
			" ON CONFLICT DO NOTHING", values...); err != nil {
			return err
		}
	}
	for _, gap := range s.gaps {
		if err := tx.saveGap(gap); err != nil {
			return err
		}
	}
	if takenIn := s.log.takenIn; s.from < takenIn && takenIn <= size {
		message := fmt.Sprintf("The audit log began. The events up to %d were taken in as they stood.", takenIn)
		if err := tx.Record(wire.Event{Type: wire.EventLogStarted, Actor: logKeeper, Message: message}, proof.Beginning{TakenIn: takenIn}); err != nil {
			return err
		}
	}
	return tx.awaitDisk()
}

// awaitDisk makes a PostgreSQL commit wait for the disk, even on a server that is set not to.
func (tx *Tx) awaitDisk() (err error) {
	if tx.dialect.awaitDisk != "" {
		_, err = tx.exec(tx.dialect.awaitDisk)
	}
	return err
}

func (tx *Tx) saveGap(gap proof.Span) error {
	encoded, err := json.Marshal(&gap)
	if err == nil {
		_, err = tx.exec("INSERT INTO log_gaps (workspace_id, last_event, detail) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", tx.Workspace, gap.Last.Number, encoded)
	}
	return err
}

// LogStatus says how far a workspace's log is signed.
func (s *Store) LogStatus(ctx context.Context, workspace int64) (wire.LogStatus, error) {
	log, err := s.log(workspace)
	if err != nil {
		return wire.LogStatus{}, err
	}
	reader := s.Read(ctx, workspace)
	head, _, _, err := reader.ownHead(log)
	status := wire.LogStatus{Signed: head.signed, Unsigned: head.last - head.signed}
	if problem.Is(err, problem.StatusConflict) {
		status.Problem, err = err.Error(), nil
	}
	if err != nil || status.Unsigned == 0 {
		return status, err
	}
	// Events from before the log are old, and have only waited since it began.
	first := max(head.signed, log.takenIn) + 1
	page, since := reader.readLog(first, first), head.time
	if len(page.events) > 0 {
		since = max(since, page.events[0].time)
	}
	if since > 0 {
		status.WaitingSince = time.UnixMicro(since).UTC()
	}
	return status, page.err
}
