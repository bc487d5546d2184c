-- Both databases run this file. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE repos (
    id           BIGINT PRIMARY KEY,
    installation BIGINT NOT NULL,
    owner        TEXT NOT NULL,
    name         TEXT NOT NULL,
    active       BOOLEAN NOT NULL
);

CREATE TABLE installations (
    id    BIGINT PRIMARY KEY,
    epoch BIGINT NOT NULL
);

CREATE TABLE deliveries (
    guid TEXT PRIMARY KEY,
    at   BIGINT NOT NULL
);
CREATE INDEX deliveries_at ON deliveries (at);

CREATE TABLE pulls (
    repo         BIGINT NOT NULL,
    number       BIGINT NOT NULL,
    open         BOOLEAN NOT NULL,
    head         TEXT NOT NULL,
    base         TEXT NOT NULL,
    check_name   TEXT NOT NULL DEFAULT '',
    severity     BIGINT NOT NULL,
    touched      BIGINT NOT NULL,
    notice_at    BIGINT,
    notice_head  TEXT NOT NULL DEFAULT '',
    notice_base  TEXT NOT NULL DEFAULT '',
    notice_stack TEXT NOT NULL DEFAULT '',
    data         BYTEA,
    PRIMARY KEY (repo, number)
);
CREATE INDEX pulls_open ON pulls (repo, open, head);

CREATE TABLE signals (
    repo BIGINT NOT NULL,
    pr   BIGINT NOT NULL,
    seq  BIGINT NOT NULL,
    at   BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (repo, pr, seq)
);

CREATE TABLE pushes (
    repo       BIGINT NOT NULL,
    branch     TEXT NOT NULL,
    seq        BIGINT NOT NULL,
    before_sha TEXT NOT NULL,
    after_sha  TEXT NOT NULL,
    by_id      BIGINT NOT NULL,
    by_login   TEXT NOT NULL,
    by_bot     BOOLEAN NOT NULL,
    at         BIGINT NOT NULL,
    stored     BIGINT NOT NULL,
    PRIMARY KEY (repo, branch, seq)
);
CREATE INDEX pushes_after ON pushes (repo, branch, after_sha);

-- The columns are explained at the type "progress".
CREATE TABLE subjects (
    repo       BIGINT NOT NULL,
    kind       TEXT NOT NULL,
    key        TEXT NOT NULL,
    lane       TEXT NOT NULL,
    place      BIGINT NOT NULL,
    state      TEXT NOT NULL,
    generation BIGINT NOT NULL,
    ticket     BIGINT NOT NULL,
    deadline   BIGINT NOT NULL,
    attempt    BIGINT NOT NULL,
    since      BIGINT NOT NULL,
    rewoken    BIGINT NOT NULL,
    touched    BIGINT NOT NULL,
    delivery   TEXT NOT NULL,
    payload    BYTEA,
    PRIMARY KEY (repo, kind, key)
);
CREATE INDEX subjects_state ON subjects (state, deadline);
CREATE INDEX subjects_lane ON subjects (repo, lane, place) WHERE lane <> '';

CREATE TABLE timers (
    repo BIGINT NOT NULL,
    kind TEXT NOT NULL,
    key  TEXT NOT NULL,
    at   BIGINT NOT NULL,
    PRIMARY KEY (repo, kind, key, at)
);
CREATE INDEX timers_at ON timers (at);

CREATE TABLE links (
    repo BIGINT NOT NULL,
    kind TEXT NOT NULL,
    key  TEXT NOT NULL,
    name TEXT NOT NULL,
    at   BIGINT NOT NULL,
    PRIMARY KEY (repo, kind, key, name)
);
CREATE INDEX links_name ON links (repo, name, kind, key);

CREATE TABLE ledger (
    repo   BIGINT NOT NULL,
    seq    BIGINT NOT NULL,
    key    TEXT NOT NULL,
    pr     BIGINT NOT NULL,
    claim  TEXT NOT NULL,
    digest TEXT NOT NULL,
    hash   TEXT NOT NULL,
    body   BYTEA NOT NULL,
    PRIMARY KEY (repo, seq)
);
CREATE UNIQUE INDEX ledger_key ON ledger (key, repo);
CREATE INDEX ledger_pr ON ledger (repo, pr, seq);
CREATE INDEX ledger_claim ON ledger (repo, claim, seq);
CREATE INDEX ledger_digest ON ledger (repo, digest, seq);

-- The last entry of each chain, by which an audit notices a lost tail.
CREATE TABLE tips (
    repo BIGINT PRIMARY KEY,
    seq  BIGINT NOT NULL,
    hash TEXT NOT NULL
);

CREATE TABLE verdicts (
    repo BIGINT NOT NULL,
    key  TEXT NOT NULL,
    pr   BIGINT NOT NULL,
    code TEXT NOT NULL,
    at   BIGINT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (repo, key)
);
CREATE INDEX verdicts_pr ON verdicts (repo, pr);
CREATE INDEX verdicts_code ON verdicts (repo, code);

CREATE TABLE tokens (
    repo  BIGINT NOT NULL,
    pr    BIGINT NOT NULL,
    spent BIGINT NOT NULL,
    PRIMARY KEY (repo, pr)
);

CREATE TABLE server_values (
    name  TEXT PRIMARY KEY,
    value BYTEA
);

-- When each chore last ran, on any replica.
CREATE TABLE chores (
    name TEXT PRIMARY KEY,
    at   BIGINT NOT NULL
);
