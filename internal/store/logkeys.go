package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/internal/store/proof"
	"github.com/callward-dev/callward/internal/store/seal"
)

// secretPrefix is no UTF-8. So nothing that a caller has had sealed, and knows, can pass for the log's secret.
const secretPrefix = "\xffaudit log\n" //nolint:gosec // a label, not a secret

var (
	// ErrLogSecret says that the stored secret of the audit log is not one that Callward sealed.
	ErrLogSecret = errors.New("the audit log's key was changed in the database; restore a backup")
	// errLogNotBegun says that this process has none of the audit log's keys.
	errLogNotBegun = errors.New("the audit log has not begun; start the server on this data")
)

// logSecret is sealed in the database, so it goes with backups and outlasts a rotation of the secret key.
type logSecret struct {
	Secret []byte `json:"secret"`
	// TakenIn has each workspace's last event from before the secret. Only those are accepted with no tag.
	TakenIn map[int64]int64 `json:"taken_in"`

	logs sync.Map // by workspace id: *eventLog
}

// eventLog is what this process knows of one workspace's log.
type eventLog struct {
	key     *proof.Key
	takenIn int64
	// highest is the largest checkpoint that it has seen.
	highest atomic.Int64
	fresh   freshLeaves
	// exporting is full during an export, so that one workspace's slow readers do not take every snapshot.
	exporting chan struct{}
}

// saw notes the size of a checkpoint.
func (l *eventLog) saw(size int64) {
	for {
		if highest := l.highest.Load(); size <= highest || l.highest.CompareAndSwap(highest, size) {
			return
		}
	}
}

// log returns errLogNotBegun if this process has no secret.
func (s *Store) log(workspace int64) (*eventLog, error) {
	if s.secret == nil {
		return nil, errLogNotBegun
	}
	found, ok := s.secret.logs.Load(workspace)
	if !ok {
		key, err := proof.NewKey(s.secret.Secret, workspace)
		if err != nil {
			return nil, err
		}
		found, _ = s.secret.logs.LoadOrStore(workspace, &eventLog{key: key, takenIn: s.secret.TakenIn[workspace], exporting: make(chan struct{}, 1)})
	}
	return found.(*eventLog), nil
}

// sealedSecret returns nil if the log has not begun.
func sealedSecret(q querier) (sealed []byte, err error) {
	err = scanOne(q, "SELECT sealed_secret FROM log_secret WHERE singleton = 1", nil, &sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	}
	return sealed, err
}

// OpenLog gives this process the audit log's keys, if the log has begun. It must come before the first
// event is written, since one without a tag counts as forged.
func (s *Store) OpenLog(ctx context.Context, box *seal.Box) error {
	sealed, err := sealedSecret(s.db.reader(ctx))
	if err != nil || sealed == nil {
		return err
	}
	secret := &logSecret{}
	opened, err := box.Open(sealed)
	encoded, isOurs := bytes.CutPrefix(opened, []byte(secretPrefix))
	if err != nil || !isOurs || json.Unmarshal(encoded, secret) != nil {
		return ErrLogSecret
	}
	s.secret = secret
	return nil
}

// BeginLog is OpenLog, and begins the log if need be. The events that are stored by then will be taken in.
func (s *Store) BeginLog(ctx context.Context, box *seal.Box) error {
	if err := s.OpenLog(ctx, box); err != nil || s.secret != nil {
		return err
	}
	secret := &logSecret{Secret: make([]byte, proof.SecretSize), TakenIn: map[int64]int64{}}
	rand.Read(secret.Secret)
	err := s.transact(ctx, noWorkspace, true, func(tx *Tx) error {
		ends, err := scanAll(tx, "SELECT id, "+lastEvent+" FROM workspaces ORDER BY id"+tx.dialect.lockRows, nil,
			func(end *[2]int64) []any { return []any{&end[0], &end[1]} })
		for _, end := range ends {
			secret.TakenIn[end[0]] = end[1]
		}
		encoded, encodeErr := json.Marshal(secret)
		if err := errors.Join(err, encodeErr, s.confirmKey(tx)); err != nil {
			return err
		}
		// Of nodes that start together, the first decides.
		_, err = tx.exec("INSERT INTO log_secret (singleton, sealed_secret) VALUES (1, $1) ON CONFLICT DO NOTHING", box.Seal(append([]byte(secretPrefix), encoded...)))
		return err
	})
	if err != nil {
		return err
	}
	return s.OpenLog(ctx, box)
}

// stampEvents hashes and tags a transaction's events, so that nobody without the key can alter or add
// one while it waits to be signed.
func (s *Store) stampEvents(tx *Tx) error {
	if len(tx.events) == 0 {
		return nil
	}
	log, err := s.log(tx.Workspace)
	if err != nil {
		return err
	}
	var buffer [1024]byte
	var leaves []proof.Leaf
	record := buffer[:0]
	if tx.dialect.isInProcess {
		leaves = make([]proof.Leaf, 0, len(tx.events))
		tx.committed = func() { log.fresh.add(leaves) }
	}
	for _, row := range tx.events {
		lasting, err := tx.isLasting(row.keeping)
		if err != nil {
			return err
		}
		number := row.key & maxEventNumber
		record = proof.AppendRecord(record[:0], number, row.time, lasting, &row.terms, row.detail)
		stamp := log.key.Tag(proof.NewStamp(record, lasting), number, row.time)
		row.stamp = stamp.Bytes()
		if tx.dialect.isInProcess {
			leaves = append(leaves, stamp.Leaf(number, row.time, 0))
		}
	}
	return nil
}
