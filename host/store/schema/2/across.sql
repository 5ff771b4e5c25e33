-- What earlier calls leave for later ones. Ids are keyed digests, since tokens and the keys of limits may come from arguments.

CREATE TABLE counters (
	id      TEXT PRIMARY KEY,
	expires BIGINT NOT NULL,
	sealed  BYTEA NOT NULL
);
CREATE INDEX counters_by_expiry ON counters (expires);

CREATE TABLE marks (
	id        TEXT PRIMARY KEY,
	principal TEXT NOT NULL,
	expires   BIGINT NOT NULL,
	sealed    BYTEA NOT NULL
);
CREATE INDEX marks_by_principal ON marks (principal);
