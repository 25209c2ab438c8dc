package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/callward-dev/callward/wire"
)

// Ordinary indexes on five columns would cost a call more than all else that is done for it. Events are
// indexed later instead, a full block at a time: each term gets one row with its places in the block.
const blockSize = 4096

func termKey(column int, value string) string { return termColumns[column] + "=" + value }

// indexedBlocks returns how many blocks are indexed, and how many are full.
func (r *Reader) indexedBlocks() (indexed, full int64, err error) {
	var last int64
	err = scanOne(r, "SELECT indexed_blocks, "+lastEvent+" FROM workspaces WHERE id = $1", []any{r.Workspace}, &indexed, &last)
	return indexed, (last + 1) / blockSize, err
}

// IndexEvents indexes the blocks of events that have filled up. Any node may, at any time.
func (s *Store) IndexEvents(ctx context.Context, workspace int64) error {
	reader := s.Read(ctx, workspace)
	block, full, err := reader.indexedBlocks()
	for ; err == nil && block < full; block++ {
		var index *blockIndex
		if index, err = reader.readBlock(block); err == nil {
			// The index can be made again from the events, so it need not wait for the disk.
			err = s.Submit(workspace, &Job{Run: index.save})
		}
	}
	return err
}

// blockIndex is what is worked out from one block of events.
type blockIndex struct {
	block   int64
	offsets map[string][]byte
	hours   tallies
}

func (r *Reader) readBlock(block int64) (*blockIndex, error) {
	index := &blockIndex{block: block, offsets: map[string][]byte{}, hours: tallies{}}
	where := r.eventsBetween(block*blockSize, (block+1)*blockSize-1)
	var key, when int64
	var values terms
	var found [len(termColumns)]map[string][]byte
	columns := []any{&key, &when}
	for column := range values {
		columns, found[column] = append(columns, &values[column]), map[string][]byte{}
	}
	err := each(r, "SELECT id, time, "+strings.Join(termColumns[:], ", ")+" FROM events"+where.String()+" ORDER BY id", where.args, func(rows *sql.Rows) error {
		err := rows.Scan(columns...)
		for column, value := range values {
			if value != "" {
				found[column][value] = binary.BigEndian.AppendUint16(found[column][value], uint16(key&(blockSize-1)))
			}
		}
		if kind, verdict, tool, skillName := values[0], values[1], values[2], values[3]; kind == string(wire.EventDecision) {
			index.hours.count(when, wire.Verdict(verdict), tool, skillName)
		}
		return err
	})
	for column, values := range found {
		for value, offsets := range values {
			index.offsets[termKey(column, value)] = offsets
		}
	}
	return index, err
}

func (index *blockIndex) save(tx *Tx) error {
	if indexed, _, err := tx.indexedBlocks(); err != nil || indexed != index.block {
		return err
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(index.offsets)), 32) {
		args := []any{tx.Workspace, index.block}
		rows := make([]string, len(batch))
		for i, term := range batch {
			args = append(args, term, index.offsets[term])
			rows[i] = fmt.Sprintf("($1, $2, $%d, $%d)", len(args)-1, len(args))
		}
		if _, err := tx.exec("INSERT INTO event_terms (workspace_id, block, term, offsets) VALUES "+strings.Join(rows, ", "), args...); err != nil {
			return err
		}
	}
	if err := tx.saveActivity(index.hours); err != nil {
		return err
	}
	_, err := tx.exec("UPDATE workspaces SET indexed_blocks = $2 WHERE id = $1", tx.Workspace, index.block+1)
	return err
}

// appendIndexed adds the indexed events before a number that have all the terms, until there are enough.
func (r *Reader) appendIndexed(events []wire.Event, wanted terms, before int64, enough int) ([]wire.Event, error) {
	for block := (before - 1) / blockSize; block >= 0 && len(events) < enough; {
		numbers, next, err := r.matchBlocks(wanted, block)
		if err != nil {
			return nil, err
		}
		numbers = slices.DeleteFunc(numbers, func(number int64) bool { return number >= before })
		// Some may have been pruned, so a batch can come back short.
		for len(numbers) > 0 && len(events) < enough {
			size := min(len(numbers), enough-len(events))
			found, err := r.eventsNumbered(numbers[:size])
			if err != nil {
				return nil, err
			}
			events, numbers = append(events, found...), numbers[size:]
		}
		block = next
	}
	return events, nil
}

// matchBlocks returns the numbers, newest first, of the events with all the terms in some blocks from
// the given one down, and the block to go on with, which is -1 at the end.
func (r *Reader) matchBlocks(wanted terms, from int64) (numbers []int64, next int64, err error) {
	const blocksAtOnce, enoughNumbers = 64, 2 * wire.MaxPageSize
	var lists, joins []string
	args := []any{r.Workspace, from}
	// Later columns tell more, so they lead the join.
	for column, value := range slices.Backward(wanted[:]) {
		if value == "" {
			continue
		}
		args = append(args, termKey(column, value))
		if n := len(lists); n > 0 {
			joins = append(joins, fmt.Sprintf(" JOIN event_terms t%d ON t%[1]d.workspace_id = $1 AND t%[1]d.term = $%d AND t%[1]d.block = t0.block", n, len(args)))
		}
		lists = append(lists, fmt.Sprintf("t%d.offsets", len(lists)))
	}
	query := fmt.Sprintf("SELECT t0.block, %s FROM event_terms t0%s WHERE t0.workspace_id = $1 AND t0.term = $3 AND t0.block <= $2 ORDER BY t0.block DESC LIMIT %d",
		strings.Join(lists, ", "), strings.Join(joins, ""), blocksAtOnce)
	next = -1
	err = each(r, query, args, func(rows *sql.Rows) error {
		if len(numbers) >= enoughNumbers {
			return nil
		}
		var block int64
		offsets := make([]sql.RawBytes, len(lists))
		columns := []any{&block}
		for i := range offsets {
			columns = append(columns, &offsets[i])
		}
		err := rows.Scan(columns...)
		numbers, next = appendCommon(numbers, block, offsets), block-1
		return err
	})
	return numbers, next, err
}

// appendCommon adds the numbers of the events that are in every list, newest first.
func appendCommon(numbers []int64, block int64, lists []sql.RawBytes) []int64 {
	var counts [blockSize]uint8
	for _, list := range lists[1:] {
		for offset := range slices.Chunk(list, 2) {
			counts[binary.BigEndian.Uint16(offset)]++
		}
	}
	for end := len(lists[0]); end >= 2; end -= 2 {
		if offset := binary.BigEndian.Uint16(lists[0][end-2:]); int(counts[offset]) == len(lists)-1 {
			numbers = append(numbers, block*blockSize+int64(offset))
		}
	}
	return numbers
}
