package store

import (
	"context"
	"database/sql"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/callward-dev/callward/wire"
)

// Ordinary indexes on five columns would cost a call more than all else that is done for it. Events are
// indexed later instead, a full block at a time: each term gets one row that lists its events in the block.
const (
	offsetBits = 12
	blockSize  = 1 << offsetBits
	// Tools, skills and runs can be as many as events, and a row for each would cost more than the
	// events themselves. They share this many terms a column, and a hash tells them apart.
	namedTerms = 32
	// firstNamed is the first of termColumns that holds names.
	firstNamed = 2
)

func hashOf(value string) uint32 { return crc32.ChecksumIEEE([]byte(value)) }

func termKey(column int, value string) string {
	if column >= firstNamed {
		value = strconv.Itoa(int(hashOf(value) % namedTerms))
	}
	return termColumns[column] + "=" + value
}

// A posting is one event in a term's row: the high bits of its value's hash, then its offset in the block.
func appendPosting(postings []byte, hash uint32, key int64) []byte {
	return binary.BigEndian.AppendUint32(postings, hash&^(blockSize-1)|uint32(key&(blockSize-1)))
}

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
	block    int64
	postings map[string][]byte
	hours    tallies
}

// eachInBlock visits the key, time and terms of a block's events, oldest first. It reuses the terms.
func (r *Reader) eachInBlock(block int64, visit func(key, when int64, values *terms)) error {
	where := r.eventsBetween(block*blockSize, (block+1)*blockSize-1)
	var key, when int64
	var values terms
	columns := []any{&key, &when, &values[0], &values[1], &values[2], &values[3], &values[4]}
	return r.query("SELECT id, time, "+strings.Join(termColumns[:], ", ")+" FROM events"+where.String()+" ORDER BY id", where.args, func(rows *sql.Rows) error {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		visit(key, when, &values)
		return nil
	})
}

func (r *Reader) readBlock(block int64) (*blockIndex, error) {
	index := &blockIndex{block: block, postings: map[string][]byte{}, hours: tallies{}}
	var last, lastKeys terms
	var hashes [len(termColumns)]uint32
	err := r.eachInBlock(block, func(key, when int64, values *terms) {
		for column, value := range values {
			// Most values are those of the event before.
			if value != last[column] {
				last[column], lastKeys[column], hashes[column] = value, termKey(column, value), hashOf(value)
			}
			if term := lastKeys[column]; value != "" {
				index.postings[term] = appendPosting(index.postings[term], hashes[column], key)
			}
		}
		if kind, verdict, tool, skillName := values[0], values[1], values[2], values[3]; kind == string(wire.EventDecision) {
			index.hours.count(when, wire.Verdict(verdict), tool, skillName)
		}
	})
	return index, err
}

func (index *blockIndex) save(tx *Tx) error {
	if indexed, _, err := tx.indexedBlocks(); err != nil || indexed != index.block {
		return err
	}
	for batch := range slices.Chunk(slices.Sorted(maps.Keys(index.postings)), 32) {
		args := []any{tx.Workspace, index.block}
		rows := make([]string, len(batch))
		for i, term := range batch {
			args = append(args, term, index.postings[term])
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
