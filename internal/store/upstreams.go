package store

import (
	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// Upstream is a model provider with its encrypted key.
type Upstream struct {
	wire.Upstream
	SealedKey []byte
}

// Upstream returns the upstream with a name, in any letter case.
func (r *Reader) Upstream(name string) (Upstream, error) {
	var u Upstream
	err := scanOne(r, "SELECT detail, sealed_key FROM upstreams WHERE workspace_id = $1 AND name_key = $2",
		[]any{r.Workspace, skill.Fold(name)}, jsonColumn{&u.Upstream}, &u.SealedKey)
	return u, orNotFound(err, "upstream", name)
}

// Upstreams lists the upstreams by name. The cursor counts those passed.
func (r *Reader) Upstreams(paging wire.Paging) (wire.Page[wire.Upstream], error) {
	p, err := newPager(paging)
	if err != nil {
		return wire.Page[wire.Upstream]{}, err
	}
	upstreams, err := scanAll(r, "SELECT detail FROM upstreams WHERE workspace_id = $1 ORDER BY name_key"+p.limit()+" OFFSET $2",
		[]any{r.Workspace, p.cursor}, detail[wire.Upstream])
	return pageOf(p, upstreams, func(*wire.Upstream) int64 { return p.cursor + int64(p.size) }), err
}

// PutUpstream adds or replaces an upstream. It raises the version, by which nodes cache upstreams.
func (tx *Tx) PutUpstream(u Upstream) error {
	encoded, err := json.Marshal(u.Upstream)
	if err != nil {
		return err
	}
	tx.Bump()
	_, err = tx.exec(`INSERT INTO upstreams (workspace_id, name_key, detail, sealed_key) VALUES ($1, $2, $3, $4)
		ON CONFLICT (workspace_id, name_key) DO UPDATE SET detail = excluded.detail, sealed_key = excluded.sealed_key`,
		tx.Workspace, skill.Fold(u.Name), encoded, u.SealedKey)
	return err
}

// DeleteUpstream removes an upstream and its key.
func (tx *Tx) DeleteUpstream(name string) error {
	tx.Bump()
	_, err := tx.exec("DELETE FROM upstreams WHERE workspace_id = $1 AND name_key = $2", tx.Workspace, skill.Fold(name))
	return err
}
