-- Epochs and sessions, told apart by kind. Number is the event that made one. State is only for counting: the sealed one holds.
CREATE TABLE spans (
	kind   TEXT NOT NULL,
	id     TEXT NOT NULL,
	state  TEXT NOT NULL,
	number BIGINT NOT NULL,
	sealed BYTEA NOT NULL,
	PRIMARY KEY (kind, id)
);
CREATE INDEX spans_by_number ON spans (kind, number);
CREATE INDEX spans_by_state ON spans (kind, state);

-- The epoch and the session that each principal has entered.
CREATE TABLE pointers (
	principal TEXT NOT NULL,
	kind      TEXT NOT NULL,
	id        TEXT NOT NULL,
	PRIMARY KEY (principal, kind)
);

-- The last event that changed either table, so that a gateway can keep the pointers in memory.
CREATE TABLE spans_changed (seq BIGINT NOT NULL);
INSERT INTO spans_changed (seq) VALUES (0);
