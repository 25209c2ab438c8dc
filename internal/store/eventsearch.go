package store

import (
	"database/sql"
	"encoding/binary"
	"slices"

	"github.com/callward-dev/callward/wire"
)

// appendIndexed adds the indexed events before a number that have all the terms, until there are enough.
func (r *Reader) appendIndexed(events []wire.Event, wanted terms, before int64, enough int) ([]wire.Event, error) {
	// A common term fills a page from a few blocks, and a rare one is read in ever longer steps.
	const firstStep, longestStep = 2, 512
	for block, step := (before-1)/blockSize, firstStep; block >= 0 && len(events) < enough; step = min(4*step, longestStep) {
		numbers, lowest, err := r.matchBlocks(wanted, block, step)
		if err != nil {
			return nil, err
		}
		numbers = slices.DeleteFunc(numbers, func(number int64) bool { return number >= before })
		// Some may have been pruned, or only share a hash, so a batch can come back short.
		for len(numbers) > 0 && len(events) < enough {
			size := min(len(numbers), enough-len(events))
			found, err := r.eventsMatching(wanted, numbers[:size])
			if err != nil {
				return nil, err
			}
			events, numbers = append(events, found...), numbers[size:]
		}
		block = lowest - 1
	}
	return events, nil
}

func (r *Reader) eventsMatching(wanted terms, numbers []int64) ([]wire.Event, error) {
	keys := make([]any, len(numbers))
	for i, number := range numbers {
		keys[i] = r.eventKey(number)
	}
	where := (&filter{}).among("id", keys)
	for column, value := range wanted {
		where.equal(termColumns[column], value)
	}
	return r.events(where, " ORDER BY id DESC")
}

// matchBlocks returns the numbers, newest first, of the events that may have all the terms, in the
// blocks from the given one down to lowest. It reads at most step rows a term.
func (r *Reader) matchBlocks(wanted terms, from int64, step int) (numbers []int64, lowest int64, err error) {
	isFirst := true
	// Later columns tell more, so they lead.
	for column, value := range slices.Backward(wanted[:]) {
		if value == "" {
			continue
		}
		found, reached, err := r.readPostings(column, value, from, step)
		if err != nil || len(found) == 0 && reached == 0 {
			return nil, 0, err
		}
		if lowest = max(lowest, reached); !isFirst {
			found = intersect(numbers, found)
		}
		if numbers, isFirst = found, false; len(numbers) == 0 {
			break
		}
		from = numbers[0] / blockSize
	}
	return numbers, lowest, nil
}

// readPostings returns a value's events, newest first, and the lowest block that it has covered.
func (r *Reader) readPostings(column int, value string, from int64, step int) (numbers []int64, reached int64, err error) {
	hash, count := hashOf(value)>>offsetBits, 0
	var block int64
	var postings sql.RawBytes
	err = r.query("SELECT block, offsets FROM event_terms WHERE workspace_id = $1 AND term = $2 AND block <= $3 ORDER BY block DESC LIMIT $4",
		[]any{r.Workspace, termKey(column, value), from, step}, func(rows *sql.Rows) error {
			err := rows.Scan(&block, &postings)
			for end := len(postings); end >= 4; end -= 4 {
				if posting := binary.BigEndian.Uint32(postings[end-4:]); posting>>offsetBits == hash {
					numbers = append(numbers, block*blockSize+int64(posting%blockSize))
				}
			}
			count++
			return err
		})
	if count == step {
		reached = block
	}
	return numbers, reached, err
}

// intersect returns, in a's place, the numbers that two falling lists share.
func intersect(a, b []int64) []int64 {
	return slices.DeleteFunc(a, func(number int64) bool {
		for len(b) > 0 && b[0] > number {
			b = b[1:]
		}
		return len(b) == 0 || b[0] != number
	})
}
