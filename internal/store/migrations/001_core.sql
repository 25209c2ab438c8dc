-- A column whose name starts with "sealed" is encrypted.
-- Times are microseconds since 1970. A "detail" column is JSON. A "version" column is the workspace's
-- version when the row last changed, by which a node reads only what it has not seen.

-- What concerns the whole server, such as which secret key the sealed columns need.
CREATE TABLE server_values (
    name  TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE workspaces (
    id              {{identity}},
    name            TEXT   NOT NULL,
    name_key        TEXT   NOT NULL UNIQUE,
    version         BIGINT NOT NULL DEFAULT 0,
    -- The version at which a key was last revoked.
    revoked_version BIGINT NOT NULL DEFAULT 0,
    indexed_blocks  BIGINT NOT NULL DEFAULT 0,
    -- The events up to this one have been looked at for pruning.
    pruned_event    BIGINT NOT NULL DEFAULT 0,
    settings        BYTEA  NOT NULL
);

CREATE TABLE api_keys (
    id           {{identity}},
    workspace_id BIGINT NOT NULL,
    parent_id    BIGINT NOT NULL,
    token_hash   BYTEA  NOT NULL UNIQUE,
    role         TEXT   NOT NULL,
    expires_at   BIGINT NOT NULL,
    revoked_at   BIGINT NOT NULL DEFAULT 0,
    detail       BYTEA  NOT NULL
);
CREATE INDEX api_keys_by_parent ON api_keys (workspace_id, parent_id, id);
CREATE INDEX api_keys_by_expiry ON api_keys (workspace_id, expires_at) WHERE expires_at > 0;

CREATE TABLE skills (
    id              {{identity}},
    workspace_id    BIGINT NOT NULL,
    version         BIGINT NOT NULL,
    deleted_at      BIGINT NOT NULL DEFAULT 0,
    name_key        TEXT   NOT NULL,
    kind            TEXT   NOT NULL,
    source          TEXT   NOT NULL,
    mode            TEXT   NOT NULL,
    origin          TEXT   NOT NULL,
    awaits_review   BIGINT NOT NULL,
    scanner_version BIGINT NOT NULL,
    reputation      BIGINT NOT NULL DEFAULT 0,
    -- What a list shows.
    summary         BYTEA  NOT NULL,
    detail          BYTEA  NOT NULL,
    sealed_headers  BYTEA
);
CREATE UNIQUE INDEX skills_by_name ON skills (workspace_id, name_key) WHERE deleted_at = 0;
CREATE INDEX skills_listed ON skills (workspace_id, id, kind, source, mode, name_key) WHERE deleted_at = 0;
CREATE INDEX skills_by_mode ON skills (workspace_id, mode, id) WHERE deleted_at = 0;
CREATE INDEX skills_by_origin ON skills (workspace_id, origin) WHERE deleted_at = 0;
CREATE INDEX skills_by_version ON skills (workspace_id, version);
CREATE INDEX skills_awaiting ON skills (workspace_id) WHERE awaits_review = 1 AND deleted_at = 0;

CREATE TABLE skill_reviews (
    id           {{identity}},
    workspace_id BIGINT NOT NULL,
    skill_id     BIGINT NOT NULL,
    detail       BYTEA  NOT NULL
);
CREATE INDEX skill_reviews_by_skill ON skill_reviews (workspace_id, skill_id, id);

CREATE TABLE file_contents (
    workspace_id BIGINT NOT NULL,
    sha256       TEXT   NOT NULL,
    content      BYTEA  NOT NULL,
    PRIMARY KEY (workspace_id, sha256)
);

CREATE TABLE policies (
    workspace_id BIGINT NOT NULL,
    name         TEXT   NOT NULL,
    number       BIGINT NOT NULL,
    version      BIGINT NOT NULL,
    detail       BYTEA  NOT NULL,
    text         BYTEA  NOT NULL,
    PRIMARY KEY (workspace_id, name, number)
);
CREATE INDEX policies_by_version ON policies (workspace_id, version);

CREATE TABLE approvals (
    id           {{identity}},
    public_id    TEXT   NOT NULL UNIQUE,
    workspace_id BIGINT NOT NULL,
    version      BIGINT NOT NULL DEFAULT 0,
    state        TEXT   NOT NULL,
    scope        TEXT   NOT NULL,
    expires_at   BIGINT NOT NULL,
    key_id       BIGINT NOT NULL,
    tool_key     TEXT   NOT NULL,
    -- A hash of all that makes a later call the same one.
    binding      TEXT   NOT NULL,
    -- Holds are numbered within their pool, so that the oldest can make room.
    pool         BIGINT NOT NULL,
    slot         BIGINT NOT NULL,
    owners       BYTEA  NOT NULL,
    detail       BYTEA  NOT NULL,
    sealed_arguments BYTEA
);
CREATE INDEX approvals_listed ON approvals (workspace_id, id);
CREATE INDEX approvals_by_state ON approvals (workspace_id, state, id);
CREATE INDEX approvals_by_expiry ON approvals (workspace_id, state, expires_at);
CREATE INDEX approvals_by_binding ON approvals (workspace_id, binding) WHERE state IN ('pending', 'approved');
CREATE INDEX approvals_standing ON approvals (workspace_id, key_id, tool_key) WHERE state = 'approved' AND scope <> 'once';
CREATE INDEX approvals_by_slot ON approvals (workspace_id, pool, slot);
CREATE INDEX approvals_by_version ON approvals (workspace_id, version) WHERE version > 0;

CREATE TABLE passes (
    workspace_id BIGINT NOT NULL,
    event_id     BIGINT NOT NULL,
    token        TEXT   NOT NULL,
    key_id       BIGINT NOT NULL,
    fingerprint  TEXT   NOT NULL,
    -- The decision that used the pass up, or 0.
    spent_by     BIGINT NOT NULL,
    expires_at   BIGINT NOT NULL,
    detail       BYTEA  NOT NULL,
    PRIMARY KEY (workspace_id, event_id)
);
CREATE INDEX passes_by_call ON passes (workspace_id, key_id, fingerprint, spent_by);

CREATE TABLE run_calls (
    workspace_id BIGINT NOT NULL,
    root_key_id  BIGINT NOT NULL,
    run          TEXT   NOT NULL,
    tool_key     TEXT   NOT NULL,
    time         BIGINT NOT NULL,
    event_id     BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, event_id)
);
CREATE INDEX run_calls_by_run ON run_calls (workspace_id, root_key_id, run, time);
CREATE INDEX run_calls_by_key ON run_calls (workspace_id, root_key_id, time);

CREATE TABLE run_loads (
    workspace_id BIGINT NOT NULL,
    root_key_id  BIGINT NOT NULL,
    run          TEXT   NOT NULL,
    version      BIGINT NOT NULL,
    time         BIGINT NOT NULL,
    detail       BYTEA  NOT NULL,
    PRIMARY KEY (workspace_id, root_key_id, run)
);
CREATE INDEX run_loads_by_version ON run_loads (workspace_id, version);

-- Every call appends here, so the table has no index but its key: the workspace's id in the high bits
-- and the event's number in the low 40. event_terms is filled in afterwards, a block at a time.
CREATE TABLE events (
    id        {{row_key}},
    time      BIGINT NOT NULL,
    type      TEXT   NOT NULL,
    verdict   TEXT   NOT NULL,
    tool_key  TEXT   NOT NULL,
    skill_key TEXT   NOT NULL,
    run_id    TEXT   NOT NULL,
    detail    BYTEA  NOT NULL
);

CREATE TABLE event_terms (
    workspace_id BIGINT NOT NULL,
    term         TEXT   NOT NULL,
    block        BIGINT NOT NULL,
    -- The block's events that have the term, four bytes each: part of the value's hash, and the offset.
    offsets      BYTEA  NOT NULL,
    PRIMARY KEY (workspace_id, term, block)
){{clustered}};

CREATE TABLE reputation_marks (
    id           {{identity}},
    workspace_id BIGINT NOT NULL,
    skill_id     BIGINT NOT NULL,
    time         BIGINT NOT NULL,
    -- Marks with one subject count once an hour.
    subject      TEXT   NOT NULL,
    run          TEXT   NOT NULL,
    points       BIGINT NOT NULL,
    detail       BYTEA  NOT NULL
);
CREATE INDEX reputation_marks_by_skill ON reputation_marks (workspace_id, skill_id, time);

-- Calls of tools that nobody has declared or reviewed, for the person who will.
CREATE TABLE tool_uses (
    workspace_id BIGINT NOT NULL,
    skill_id     BIGINT NOT NULL,
    tool         TEXT   NOT NULL,
    calls        BIGINT NOT NULL,
    last_seen    BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, skill_id, tool)
);
