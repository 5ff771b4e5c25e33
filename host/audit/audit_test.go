package audit

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
	"github.com/tollgate-mcp/tollgate/internal/expect"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

type fataler interface {
	Helper()
	Fatal(...any)
}

var check = expect.NoError

var secret = bytes.Repeat([]byte{7}, 32)

func TestOnPostgreSQL(t *testing.T) { pgtest.Rerun(t, "^Test") }

func open(t *testing.T) (*store.DB, *keys.Key) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "key"), hex.AppendEncode(nil, secret), 0o600))
	key, err := keys.Load(filepath.Join(dir, "key"))
	check(t, err)
	var db *store.DB
	if url := pgtest.Database(t); url != "" {
		db, err = store.Connect(url, true)
	} else {
		db, err = store.Open(filepath.Join(dir, "db"))
	}
	check(t, err)
	t.Cleanup(func() { db.Close() })
	return db, key
}

// fill replaces the log with n copies of e, and returns its rows.
func fill(t fataler, db *store.DB, key *keys.Key, n int, e Event) (rows []link) {
	w := NewWriter(key)
	check(t, db.Write(func(tx store.Tx) error {
		check(t, tx.Exec("DELETE FROM events"))
		check(t, w.Begin(tx))
		for range n {
			check(t, w.Append(&e))
		}
		check(t, w.End(tx))
		for row, err := range tx.Query("SELECT seq, body, mac FROM events ORDER BY seq") {
			check(t, err)
			rows = append(rows, link{row.Int(0), bytes.Clone(row.Bytes(1)), bytes.Clone(row.Bytes(2))})
		}
		return nil
	}))
	return rows
}

func TestFormatIsAsDocumented(t *testing.T) {
	db, key := open(t)
	rows := fill(t, db, key, 2, Event{
		Type: Decision, Time: time.Unix(1767225600, 1500), Tool: "a\n\xff",
		Projections: []Projection{{"r", jsontext.Value("{ \"n\": 9007199254740993,\n\"s\": \"\\ud800\" }")}},
	})
	mac := func(key []byte, parts ...[]byte) []byte {
		h := hmac.New(sha256.New, key)
		h.Write(slices.Concat(parts...))
		return h.Sum(nil)
	}
	want := `{"seq":1,"key":"` + hex.EncodeToString(mac(secret, []byte("id"))[:4]) + `","time":"2026-01-01T00:00:00.000001Z",` +
		`"type":"decision","tool":"a\n` + "\ufffd" + `","projections":[{"rule":"r","value":{"n":9007199254740993,"s":"\ud800"}}]}`
	if string(rows[0].body) != want {
		t.Errorf("got  %s\nwant %s", rows[0].body, want)
	}
	previous := make([]byte, 32)
	for _, row := range rows {
		if previous = mac(mac(secret, []byte("audit")), previous, row.body); !bytes.Equal(previous, row.mac) {
			t.Errorf("event %d has another MAC", row.seq)
		}
	}
	for e, err := range Events(t.Context(), db, Filter{}) {
		if check(t, err); !bytes.Contains(e.Projections[0].Value, []byte(`\ud800`)) {
			t.Errorf("read back %s", e.Projections[0].Value)
		}
	}
}

func TestBodyAgreesWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := rapid.MakeCustom[struct{ A, B, C, D, E, F, G, H, I, J, K, L, M, N string }](rapid.MakeConfig{}).Draw(t, "texts")
		event := Event{
			Seq: 1, Key: "k", Time: time.Unix(1, 0).UTC(), Type: "t", Call: e.A, Request: e.B, Principal: e.C, Kind: e.D, Server: e.E, Tool: e.F,
			Verdict: e.G, Rule: e.H, Code: call.Code(e.I), Digest: e.J, RuleSet: e.K, Reviewer: e.L, Reason: e.M, Outcome: call.Outcome(e.N),
			Epoch: e.A, Session: e.B, Round: 2, Projections: []Projection{{e.A, jsontext.Value(`{}`)}}, Monitored: []call.Monitored{{Rule: e.B}},
			Grants: []string{"g"}, Passkey: "p", Details: jsontext.Value(`[1]`),
		}
		got, err := event.appendBody(nil)
		check(t, err)
		var back Event
		check(t, json.Unmarshal(got, &back))
		if !bytes.Equal(call.Marshal(back), call.Marshal(event)) || bytes.ContainsAny(got, "\r\n") {
			t.Fatalf("got %s for %s", got, call.Marshal(event))
		}
	})
}

func TestEventsFiltersAcrossPages(t *testing.T) {
	db, key := open(t)
	fill(t, db, key, 100, Event{Type: Approval, Reason: strings.Repeat("x", pageBytes/20)})
	for filter, first := range map[Filter]int64{{}: 1, {After: 30}: 31, {Last: 5}: 96, {Last: 500}: 1, {After: 98, Last: 5}: 99, {After: 100}: 101} {
		next := first
		for e, err := range Events(t.Context(), db, filter) {
			if check(t, err); e.Seq != next {
				t.Fatalf("%+v: got event %d, want %d", filter, e.Seq, next)
			}
			next++
		}
		if next != 101 {
			t.Errorf("%+v: stopped before %d", filter, next)
		}
	}
}
