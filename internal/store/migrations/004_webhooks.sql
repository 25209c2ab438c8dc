CREATE TABLE webhooks (
    id           {{identity}},
    workspace_id BIGINT NOT NULL,
    -- The last event that was looked at for this receiver.
    last_event   BIGINT NOT NULL,
    dropped      BIGINT NOT NULL DEFAULT 0,
    last_error   TEXT   NOT NULL DEFAULT '',
    detail       BYTEA  NOT NULL,
    -- The URL and the signing secret.
    sealed_destination BYTEA  NOT NULL
);

CREATE TABLE webhook_deliveries (
    workspace_id BIGINT NOT NULL,
    webhook_id   BIGINT NOT NULL,
    event_id     BIGINT NOT NULL,
    time         BIGINT NOT NULL,
    attempts     BIGINT NOT NULL DEFAULT 0,
    -- When to try next. A node that takes the message moves this on, so that no other does.
    due          BIGINT NOT NULL,
    body         BYTEA  NOT NULL,
    PRIMARY KEY (webhook_id, event_id)
);
CREATE INDEX webhook_deliveries_by_due ON webhook_deliveries (webhook_id, due, event_id);
