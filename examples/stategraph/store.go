package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/tollgate-mcp/tollgate/host"
)

const maxState = 4 << 20

// Only the newest tree is kept. An older one is found by undoing diffs.
const schema = `
CREATE TABLE IF NOT EXISTS head (number INTEGER NOT NULL, tree BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS commits (number INTEGER PRIMARY KEY, record BLOB NOT NULL, diff BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS speculations (
	handle INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT NOT NULL, label TEXT NOT NULL, base BLOB NOT NULL, tree BLOB NOT NULL);
INSERT INTO head SELECT 0, CAST('{}' AS BLOB) WHERE NOT EXISTS (SELECT 1 FROM head);`

// A graph is the database, which the processes of several clients may share.
type graph struct{ *sql.DB }

func openGraph(file string) (graph, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return graph{}, err
	}
	private, err := os.OpenFile(file, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return graph{}, err
	}
	private.Close()
	address := url.URL{Scheme: "file", Path: filepath.ToSlash(file), OmitHost: true, RawQuery: "_txlock=immediate&modeof=" + url.PathEscape(file)}
	db, err := sql.Open("sqlite3", address.String())
	if err != nil {
		return graph{}, err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.Exec("BEGIN IMMEDIATE;" + schema + "COMMIT"); err != nil {
		return graph{}, errors.Join(fmt.Errorf("%s cannot be opened, and was left as it is: mend or move it (%w)", file, err), db.Close())
	}
	return graph{db}, nil
}

// A txn is one call's turn at the graph: nothing else reads or writes until it ends.
type txn struct {
	*sql.Tx
	call   *host.Call
	number int      // of the newest commit
	head   document // its tree
}

// inTurn makes a handler that runs in one transaction, which an error undoes.
func inTurn[In any](g graph, run func(*txn, In) (any, error)) host.Handler {
	return host.With(func(ctx context.Context, c *host.Call, in In) (any, error) {
		tx, err := g.BeginTx(ctx, nil)
		if err != nil {
			return nil, err
		}
		defer tx.Rollback() //nolint:errcheck // after a commit there is nothing to undo
		t := &txn{Tx: tx, call: c}
		if err := t.QueryRow("SELECT number, tree FROM head").Scan(&t.number, (*[]byte)(&t.head)); err != nil {
			return nil, err
		}
		result, err := run(t, in)
		if err != nil {
			return nil, err
		}
		return result, tx.Commit()
	})
}

// An intent is the caller's account of a commit.
type intent struct {
	Category       string            `json:"intent_category"`
	Description    string            `json:"intent_description"`
	Reasoning      string            `json:"reasoning,omitzero"`
	Confidence     *float64          `json:"confidence,omitzero"`
	AttachedFields map[string]string `json:"attached_fields,omitzero"`
	Alternatives   []int64           `json:"alternatives,omitzero"`
}

type commit struct {
	ID      string    `json:"commit_id"`
	Parent  string    `json:"parent"`
	Time    time.Time `json:"time"`
	Author  string    `json:"author"`
	Epoch   string    `json:"epoch_id,omitzero"`
	Session string    `json:"session_id,omitzero"`
	Changes int       `json:"changes"`
	intent
}

func commitID(number int) string { return "c" + strconv.Itoa(number) }

func stateOf(tree any) (document, error) {
	text := encode(tree)
	if len(text) > maxState {
		return nil, fmt.Errorf("the state would be over %d MiB: keep large values elsewhere", maxState>>20)
	}
	return text, nil
}

// commit makes tree the head, by way of changes.
func (t *txn) commit(tree any, changes diff, why intent) (commit, error) {
	c := commit{commitID(t.number + 1), commitID(t.number), time.Now().UTC().Truncate(time.Second), t.call.Principal, t.call.Epoch, t.call.Session, len(changes), why}
	state, err := stateOf(tree)
	if err == nil {
		_, err = t.Exec("INSERT INTO commits VALUES (?, ?, ?)", t.number+1, []byte(encode(c)), []byte(encode(changes)))
	}
	if err == nil {
		_, err = t.Exec("UPDATE head SET number = ?, tree = ?", t.number+1, []byte(state))
	}
	return c, err
}

// resolve returns the number of the commit that a ref names.
func (t *txn) resolve(ref string) (int, error) {
	if ref == "" || ref == "main" {
		return t.number, nil
	}
	digits, isID := strings.CutPrefix(ref, "c")
	if number, ok := position(digits, t.number+1); isID && ok {
		return number, nil
	}
	return 0, fmt.Errorf("there is no ref %q: give main, or a commit_id from the log", ref)
}

func (t *txn) treeAt(ref string) (any, error) {
	number, err := t.resolve(ref)
	if err != nil {
		return nil, err
	}
	later, err := selectJSON[diff](t, "SELECT diff FROM commits WHERE number > ? ORDER BY number DESC", number)
	tree := decode(t.head)
	for i := 0; i < len(later) && err == nil; i++ {
		tree, err = later[i].undo(tree)
	}
	return tree, err
}

func selectJSON[T any](t *txn, query string, arguments ...any) ([]T, error) {
	rows, err := t.Query(query, arguments...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := []T{}
	for rows.Next() {
		var text []byte
		var value T
		if err := errors.Join(rows.Scan(&text), json.Unmarshal(text, &value)); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}
