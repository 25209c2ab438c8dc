package store

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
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
	// Tools, skills, runs and keys can be as many as events, and a row for each would cost more than the
	// events themselves. They share this many terms a column, and a hash tells them apart.
	namedTerms   = 32
	postingBytes = 4
	// rewrittenName is a server value that changes whenever the terms of a stored event do.
	rewrittenName = "terms_rewritten"
)

func hashOf(value string) uint32 { return crc32.ChecksumIEEE([]byte(value)) }

func termKey(field int, value string) string {
	if field >= toolField {
		value = strconv.Itoa(int(hashOf(value) % namedTerms))
	}
	return strconv.Itoa(field) + "=" + value
}

// allTermKeys returns every term that the index can have.
func allTermKeys() (keys []string) {
	for _, kind := range wire.EventTypes() {
		keys = append(keys, termKey(typeField, string(kind)))
	}
	for _, verdict := range wire.Verdicts() {
		keys = append(keys, termKey(verdictField, string(verdict)))
	}
	for field := toolField; field < fieldCount; field++ {
		for hash := range namedTerms {
			keys = append(keys, fmt.Sprintf("%d=%d", field, hash))
		}
	}
	return keys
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
	// firstTime and lastTime are the earliest and the latest of its events' times.
	firstTime, lastTime int64
	// known has the values that were met, since most are those of an event before.
	known [fieldCount]map[string]hashedValue
	// read is the block's state from before its events were read.
	read blockState
}

// blockState changes whenever a block's events do.
type blockState struct {
	// rewritten is the value of rewrittenName.
	rewritten string
	// pruned is how far into the block pruning has come. It has counted what it took.
	pruned int64
}

func (r *Reader) blockState(block int64) (state blockState, err error) {
	if state.rewritten, err = serverValue(r, rewrittenName); err != nil {
		return state, err
	}
	var pruned int64
	err = scanOne(r, "SELECT pruned_event FROM workspaces WHERE id = $1", []any{r.Workspace}, &pruned)
	state.pruned = min(max(pruned+1-block*blockSize, 0), blockSize)
	return state, err
}

type hashedValue struct {
	term string
	hash uint32
}

func newBlockIndex(block int64) *blockIndex {
	index := &blockIndex{block: block, postings: map[string][]byte{}, hours: tallies{}, firstTime: math.MaxInt64}
	for field := range index.known {
		index.known[field] = map[string]hashedValue{}
	}
	return index
}

// add takes the block's next event.
func (index *blockIndex) add(e *storedEvent) {
	index.firstTime, index.lastTime = min(index.firstTime, e.time), max(index.lastTime, e.time)
	index.hours.count(e)
	e.eachTerm(func(field int, value string) {
		h, isKnown := index.known[field][value]
		if !isKnown {
			h = hashedValue{termKey(field, value), hashOf(value)}
			index.known[field][value] = h
		}
		index.postings[h.term] = appendPosting(index.postings[h.term], h.hash, e.key)
	})
}

func (r *Reader) readBlock(block int64) (index *blockIndex, err error) {
	index = newBlockIndex(block)
	if index.read, err = r.blockState(block); err != nil {
		return nil, err
	}
	return index, r.eachInBlock(block, index.add)
}

// eachInBlock visits a block's events, oldest first.
func (r *Reader) eachInBlock(block int64, visit func(*storedEvent)) error {
	return r.eachStored(r.eventsBetween(block*blockSize, (block+1)*blockSize-1), " ORDER BY id", true, func(e *storedEvent) error {
		visit(e)
		return nil
	})
}

// forgetIndexFrom has the blocks from one on indexed again. Their counts stay.
func (tx *Tx) forgetIndexFrom(block int64) error {
	for _, statement := range []string{
		"DELETE FROM event_terms WHERE workspace_id = $1 AND block >= $2",
		"DELETE FROM event_blocks WHERE workspace_id = $1 AND block >= $2",
		"UPDATE workspaces SET indexed_blocks = $2 WHERE id = $1 AND indexed_blocks > $2",
	} {
		if _, err := tx.exec(statement, tx.Workspace, block); err != nil {
			return err
		}
	}
	return tx.setServerValue(rewrittenName, rand.Text())
}

// save does nothing if another node was first, or if the block has to be read again.
func (index *blockIndex) save(tx *Tx) error {
	if state, err := tx.blockState(index.block); err != nil || state != index.read {
		return err
	}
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
	_, err := tx.exec("INSERT INTO event_blocks (workspace_id, block, first_time, last_time) VALUES ($1, $2, $3, $4)",
		tx.Workspace, index.block, index.firstTime, index.lastTime)
	if err == nil {
		err = tx.saveActivity(index.block, index.hours)
	}
	if err == nil {
		_, err = tx.exec("UPDATE workspaces SET indexed_blocks = $2 WHERE id = $1", tx.Workspace, index.block+1)
	}
	return err
}
