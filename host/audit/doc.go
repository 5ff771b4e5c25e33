// Package audit keeps the log: a chain of events that nobody without the key can change unnoticed, and signed
// checkpoints of it, which show what is cut off and let an outsider check it.
//
// # Events
//
// An event is a row of three columns: seq, body and mac. Seq counts from 1, with no gaps.
//
// The body is one JSON object in UTF-8 with no white space. Its members come in the order of the fields of [Event],
// and empty ones are left out, so it always begins
//
//	{"seq":N,"key":"ID","time":"
//
// where N repeats the column and ID names the secret. The time is RFC 3339 in UTC, to the microsecond.
// The stored bytes are the event: they are verified as they are, and never encoded again.
//
// The mac is HMAC-SHA256, under that secret's key for the use "audit" (see package keys), of the mac of the event before
// followed by the body. Before the first event stand 32 zero bytes. No event names an older secret than the one before it.
//
// No event holds arguments, results or a plugin's reason. Of the arguments it has only a keyed digest and what a
// rule's projection picked.
//
// # Checkpoints
//
// The bodies are the leaves of a Merkle tree as in RFC 6962. A checkpoint is a note of golang.org/x/mod/sumdb/note,
// signed with Ed25519 by the secret of its last event. Its lines are the log's name, the number of events,
// the root in base64, and "time " with the time of signing. Once a backup has been restored on purpose, there is also
// "restored " with the time up to which that excuses checkpoints.
//
// # Bundles
//
// A bundle is a stream of JSON objects. The first has "format", "about" and "checkpoint". The next cover the
// checkpoint's events in order: {"event": BODY} is one of them, and {"skip": N, "hash": H} is the subtree of N that are
// left out. The last has "signature": a second note by the same key, whose lines are the format and the SHA-256, in hex,
// of the lines made of "about" in hex, "checkpoint" in hex, and the seq of each event. A receipt is the bundle of one call.
//
// # Index
//
// Appending does none of this work. Later, each block of 256 events gets a waypoint, from which the chain and the tree can
// be resumed, a short hash of each searchable field of each event, a Bloom filter of its text, and a count of its verdicts.
// All carry an HMAC.
package audit
