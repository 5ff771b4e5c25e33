-- What earlier calls leave for later ones. Ids are keyed digests, since tokens and the keys of limits may come from arguments.

-- Name is the limit's, and lasts the window under which expires was worked out.
CREATE TABLE counters (
	id      TEXT PRIMARY KEY,
	name    TEXT NOT NULL,
	lasts   BIGINT NOT NULL,
	expires BIGINT NOT NULL,
	sealed  BYTEA NOT NULL
);
CREATE INDEX counters_by_expiry ON counters (expires);
CREATE INDEX counters_by_limit ON counters (name, lasts);

CREATE TABLE marks (
	id        TEXT PRIMARY KEY,
	principal TEXT NOT NULL,
	expires   BIGINT NOT NULL,
	sealed    BYTEA NOT NULL
);
CREATE INDEX marks_by_principal ON marks (principal);
