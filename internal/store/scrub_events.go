package store

import (
	"context"
	"fmt"
	"slices"

	"github.com/callward-dev/callward/internal/store/proof"
	"github.com/callward-dev/callward/wire"
)

// eventRewrite is an event as it was read, and as it is to be.
type eventRewrite struct {
	from, to *loggedEvent
}

// scrubEvents takes secrets out of a workspace's events. The tree keeps the hashes that they had, and a
// signed event allows the new ones.
func (s *Store) scrubEvents(ctx context.Context, workspace int64) (changed int, err error) {
	log, _ := s.log(workspace) // Before the log has begun, no event has a stamp.
	for after := int64(0); ctx.Err() == nil; {
		page := s.Read(ctx, workspace).readLog(after+1, maxEventNumber)
		if page.err != nil {
			return changed, page.err
		}
		rewrites, redaction := rewritesOf(page.events, log)
		if count := len(redaction.Events); count > 0 {
			message := fmt.Sprintf("Secrets were taken out of %d of the events %d to %d.", count, redaction.Events[0].Number, redaction.Events[count-1].Number)
			err = s.recordSigned(ctx, workspace, wire.Event{Type: wire.EventEventsRedacted, Message: message}, redaction)
		}
		done := 0
		if err == nil && len(rewrites) > 0 {
			err = s.yielding(ctx, workspace, func(tx *Tx) (err error) {
				done, err = tx.rewriteEvents(rewrites)
				return err
			})
		}
		if err != nil {
			return changed, err
		}
		changed += done
		switch {
		case done < len(rewrites):
			// Some were stamped, pruned or scrubbed meanwhile, so the page is read again.
		case page.hasMore:
			after = page.last()
		default:
			return changed, nil
		}
	}
	return changed, ctx.Err()
}

// withoutSecrets returns a redacted copy of the event with its old stamp, or nil if it has no secret.
func (e *loggedEvent) withoutSecrets() *loggedEvent {
	detail := withoutSecrets(e.detail)
	if detail == nil || e.terms[typeField] == string(wire.EventEventsRedacted) {
		return nil
	}
	clean := *e
	clean.detail = detail
	return &clean
}

func rewritesOf(events []loggedEvent, log *eventLog) (rewrites []eventRewrite, redaction proof.Redaction) {
	for i := range events {
		from := &events[i]
		to := from.withoutSecrets()
		if to == nil {
			continue
		}
		// An event that was tampered with loses its secrets too, but nothing vouches for it.
		if log != nil && from.isIntact(log.key) {
			to.stamp.Current = proof.Digest(to.appendRecord(nil))
			to.stamp = log.key.Tag(to.stamp, to.number(), to.time)
			to.storedStamp = to.stamp.Bytes()
			redaction.Events = append(redaction.Events, proof.Redacted{Number: to.number(), Digest: to.stamp.Current})
		}
		rewrites = append(rewrites, eventRewrite{from, to})
	}
	return rewrites, redaction
}

// rewriteEvents leaves out those that have changed since they were read.
func (tx *Tx) rewriteEvents(rewrites []eventRewrite) (done int, err error) {
	for _, r := range rewrites {
		now := tx.readLog(r.from.number(), r.from.number())
		if now.err != nil {
			return done, now.err
		}
		if len(now.events) == 0 || !slices.Equal(now.events[0].storedStamp, r.from.storedStamp) || !slices.Equal(now.events[0].detail, r.from.detail) {
			continue
		}
		if err := tx.rewriteEvent(r); err != nil {
			return done, err
		}
		done++
	}
	return done, nil
}

func (tx *Tx) rewriteEvent(r eventRewrite) error {
	_, err := tx.exec("UPDATE events SET detail = $2, stamp = $3 WHERE id = $1", r.to.key, []byte(r.to.detail), r.to.storedStamp)
	if err != nil || slices.Equal(r.from.allTerms(), r.to.allTerms()) {
		return err
	}
	return tx.forgetIndexFrom(r.to.number() / blockSize)
}

func (e *storedEvent) allTerms() (all []string) {
	e.eachTerm(func(_ int, value string) { all = append(all, value) })
	return all
}
