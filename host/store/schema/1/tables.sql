CREATE TABLE keys (id TEXT PRIMARY KEY);

CREATE TABLE events (
	seq  BIGINT PRIMARY KEY,
	body BYTEA NOT NULL,
	mac  BYTEA NOT NULL
);

CREATE TABLE requests (
	id        TEXT PRIMARY KEY,
	digest    TEXT NOT NULL,
	principal TEXT NOT NULL,
	state     TEXT NOT NULL,
	binding   BIGINT NOT NULL,
	size      BIGINT NOT NULL,
	seq       BIGINT NOT NULL,
	expires   BIGINT NOT NULL,
	number    BIGINT NOT NULL,
	asked     BIGINT NOT NULL,
	sealed    BYTEA NOT NULL
);
CREATE UNIQUE INDEX requests_by_digest ON requests (digest) WHERE binding = 1;
CREATE INDEX requests_that_bind ON requests (seq) WHERE binding = 1;
CREATE INDEX requests_by_call ON requests (digest, number);
CREATE INDEX requests_by_state ON requests (state, number);
CREATE INDEX requests_by_number ON requests (number);
CREATE INDEX requests_by_principal ON requests (principal, state, size);
CREATE INDEX requests_by_seq ON requests (seq);
CREATE INDEX requests_by_expiry ON requests (expires);

CREATE TABLE payloads (
	request TEXT NOT NULL,
	kind    TEXT NOT NULL,
	sealed  BYTEA NOT NULL,
	PRIMARY KEY (request, kind)
);

CREATE TABLE answers (
	request   TEXT PRIMARY KEY,
	principal TEXT NOT NULL,
	seq       BIGINT NOT NULL,
	size      BIGINT NOT NULL,
	kind      TEXT NOT NULL,
	sealed    BYTEA NOT NULL
);
CREATE INDEX answers_by_principal ON answers (principal, seq, size);

CREATE TABLE idempotency_keys (
	id      TEXT PRIMARY KEY,
	request TEXT NOT NULL
);
CREATE INDEX idempotency_keys_by_request ON idempotency_keys (request);

CREATE TABLE grants (
	id      TEXT PRIMARY KEY,
	scope   TEXT NOT NULL,
	expires BIGINT NOT NULL,
	sealed  BYTEA NOT NULL
);
CREATE INDEX grants_by_scope ON grants (scope);

CREATE TABLE clock (mark BIGINT NOT NULL);
INSERT INTO clock (mark) VALUES (0);

CREATE TABLE spent_rounds (
	id      TEXT PRIMARY KEY,
	expires BIGINT NOT NULL
);
CREATE INDEX spent_rounds_by_expiry ON spent_rounds (expires);

CREATE TABLE pins (
	server TEXT NOT NULL,
	tool   TEXT NOT NULL,
	digest TEXT NOT NULL,
	state  TEXT NOT NULL,
	seq    BIGINT NOT NULL,
	size   BIGINT NOT NULL,
	sealed BYTEA NOT NULL,
	PRIMARY KEY (server, tool, digest)
);

CREATE TABLE secrets (
	name   TEXT PRIMARY KEY,
	sealed BYTEA NOT NULL
);

CREATE TABLE secret_leases (
	name    TEXT PRIMARY KEY,
	holder  TEXT NOT NULL,
	expires BIGINT NOT NULL
);
