-- MCP requests that their clients have cancelled, for the node at which one may be held.
CREATE TABLE cancellations (
    workspace_id BIGINT NOT NULL,
    key_id       BIGINT NOT NULL,
    request      TEXT   NOT NULL,
    time         BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, key_id, request)
);
CREATE INDEX cancellations_by_time ON cancellations (workspace_id, time);
