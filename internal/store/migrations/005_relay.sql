CREATE TABLE upstreams (
    workspace_id BIGINT NOT NULL,
    name_key     TEXT   NOT NULL,
    detail       BYTEA  NOT NULL,
    sealed_key   BYTEA,
    PRIMARY KEY (workspace_id, name_key)
);

-- What the model relay keeps for a later request, which may come to another node.
CREATE TABLE relay_notes (
    workspace_id BIGINT NOT NULL,
    kind         TEXT   NOT NULL,
    key_id       BIGINT NOT NULL,
    name         TEXT   NOT NULL,
    expires_at   BIGINT NOT NULL,
    sealed       BYTEA  NOT NULL,
    PRIMARY KEY (workspace_id, kind, key_id, name)
);
CREATE INDEX relay_notes_by_expiry ON relay_notes (workspace_id, expires_at);
