-- What proves the log to an outsider, and finds things in it. All of it derives from the events: see package audit.

ALTER TABLE keys ADD COLUMN since BIGINT NOT NULL DEFAULT 0;

CREATE TABLE audit_waypoints (
	seq      BIGINT PRIMARY KEY,
	mac      BYTEA NOT NULL,
	secret   TEXT NOT NULL,
	tree     BYTEA NOT NULL,
	earliest BIGINT NOT NULL,
	latest   BIGINT NOT NULL,
	seal     BYTEA NOT NULL,
	excused  BIGINT NOT NULL,
	excuser  BIGINT NOT NULL
);

CREATE TABLE audit_terms (
	id     BIGINT PRIMARY KEY,
	hashes BYTEA NOT NULL,
	seal   BYTEA NOT NULL
);

CREATE TABLE audit_signed (size BIGINT NOT NULL);
INSERT INTO audit_signed (size) VALUES (0);
