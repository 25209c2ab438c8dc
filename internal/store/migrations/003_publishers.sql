CREATE TABLE publishers (
    id           {{identity}},
    workspace_id BIGINT NOT NULL,
    fingerprint  TEXT   NOT NULL,
    detail       BYTEA  NOT NULL,
    UNIQUE (workspace_id, fingerprint)
);
