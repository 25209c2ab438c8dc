-- A sign-in link's code, or a browser's session. Each stands for a key, and ends with it.
CREATE TABLE console_tickets (
    hash         BYTEA  PRIMARY KEY,
    workspace_id BIGINT NOT NULL,
    key_id       BIGINT NOT NULL,
    kind         TEXT   NOT NULL,
    proof_hash   BYTEA  NOT NULL,
    expires_at   BIGINT NOT NULL
);
CREATE INDEX console_tickets_by_expiry ON console_tickets (workspace_id, expires_at);

-- The decisions of the indexed events, counted by hour and by day.
CREATE TABLE activity (
    workspace_id BIGINT NOT NULL,
    length       BIGINT NOT NULL,
    start        BIGINT NOT NULL,
    detail       BYTEA  NOT NULL,
    PRIMARY KEY (workspace_id, length, start)
);
