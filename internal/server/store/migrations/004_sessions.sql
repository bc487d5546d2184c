-- Both databases run this file. Times are Unix milliseconds.

-- +goose Up
-- Who is signed in to the pages. The id and the key of the data are derived
-- from the browser's cookie, which is not stored.
CREATE TABLE sessions (
    id      TEXT PRIMARY KEY,
    data    BYTEA NOT NULL,
    expires BIGINT NOT NULL
);
