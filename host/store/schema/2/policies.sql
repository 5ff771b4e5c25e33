-- Stored policies. The one row of policy_set names the versions that count.
CREATE TABLE policy_set (
	revision BIGINT NOT NULL,
	sealed   BYTEA NOT NULL
);

CREATE TABLE policy_versions (
	path    TEXT NOT NULL,
	version BIGINT NOT NULL,
	state   TEXT NOT NULL,
	sealed  BYTEA NOT NULL,
	PRIMARY KEY (path, version)
);
CREATE INDEX policy_versions_by_state ON policy_versions (state);

CREATE TABLE policy_modules (
	path       TEXT NOT NULL,
	version    BIGINT NOT NULL,
	name       TEXT NOT NULL,
	body       BYTEA NOT NULL,
	signatures TEXT NOT NULL,
	PRIMARY KEY (path, version, name)
);
