-- Both databases run this file. Times are Unix milliseconds.

-- +goose Up
-- A pass saves its pull request's row anyway, so what a list shows is kept there. The columns are explained at the type "Summary".
ALTER TABLE pulls ADD COLUMN standing TEXT NOT NULL DEFAULT '';
ALTER TABLE pulls ADD COLUMN opened BIGINT;
ALTER TABLE pulls ADD COLUMN summary BYTEA;

-- Only PostgreSQL matches a pattern against bytes, and only SQLite casts them to their text.
UPDATE pulls SET standing = 'ignored'
WHERE open AND (data LIKE '%"mode":"ignore"%' OR CAST(data AS TEXT) LIKE '%"mode":"ignore"%');

CREATE TABLE reports (
    repo   BIGINT NOT NULL,
    number BIGINT NOT NULL,
    digest TEXT NOT NULL,
    body   BYTEA NOT NULL,
    PRIMARY KEY (repo, number)
);

-- An index of the ledger by time, for the entries that the inbox counts. It can be rebuilt from the ledger.
CREATE TABLE milestones (
    repo BIGINT NOT NULL,
    seq  BIGINT NOT NULL,
    kind TEXT NOT NULL,
    pr   BIGINT NOT NULL,
    at   BIGINT NOT NULL,
    PRIMARY KEY (repo, seq)
);
CREATE INDEX milestones_at ON milestones (repo, at, kind, pr);
-- Only the first approval of a pull request is kept.
CREATE UNIQUE INDEX milestones_approval ON milestones (repo, pr) WHERE kind = 'approval';

-- How far each ledger has been read into milestones.
CREATE TABLE milestone_tips (
    repo BIGINT PRIMARY KEY,
    seq  BIGINT NOT NULL
);
