-- Batches of calls, kept for replay. A batch's place is the sum of the sizes of those before it, so room is made with no count.
CREATE TABLE recordings (
	place   BIGINT PRIMARY KEY,
	size    BIGINT NOT NULL,
	expires BIGINT NOT NULL,
	sealed  BYTEA NOT NULL
);
CREATE INDEX recordings_by_expiry ON recordings (expires);
