package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/host"
)

const maxSpeculations = 100

type speculation struct {
	owner, label string
	base, tree   []byte
}

func (t *txn) speculation(handle int64) (s speculation, err error) {
	err = t.QueryRow("SELECT owner, label, base, tree FROM speculations WHERE handle = ?", handle).Scan(&s.owner, &s.label, &s.base, &s.tree)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("there is no open speculation %d: speculate for a new handle", handle)
	}
	return s, err
}

// own returns a speculation that is the caller's, so that no commit holds the changes of anyone but its author.
func (t *txn) own(handle int64) (speculation, error) {
	s, err := t.speculation(handle)
	if err == nil && s.owner != t.call.Principal {
		err = fmt.Errorf("speculation %d is another principal's, and can only be compared: speculate for one of your own", handle)
	}
	return s, err
}

func (t *txn) end(handle int64) error {
	_, err := t.Exec("DELETE FROM speculations WHERE handle = ?", handle)
	return err
}

type speculating struct {
	From       string  `json:"from"`
	Label      string  `json:"label"`
	Handle     int64   `json:"handle_id"`
	Handles    []int64 `json:"handle_ids"`
	Operations []struct {
		Op string `json:"op"`
		write
	} `json:"operations"`
}

func (t *txn) speculate(in speculating) (any, error) {
	tree, err := t.treeAt(in.From)
	if err != nil {
		return nil, err
	}
	open, err := selectJSON[int64](t, "SELECT handle FROM speculations WHERE owner = ?", t.call.Principal)
	if err != nil {
		return nil, err
	} else if len(open) >= maxSpeculations {
		return nil, fmt.Errorf("you have %d open speculations: discard some of %v", len(open), open)
	}
	var handle int64
	err = t.QueryRow("INSERT INTO speculations (owner, label, base, tree) VALUES (?1, ?2, ?3, ?3) RETURNING handle", t.call.Principal, in.Label, []byte(encode(tree))).Scan(&handle)
	return object{"handle_id": handle}, err
}

func (t *txn) modify(in speculating) (any, error) {
	s, err := t.own(in.Handle)
	if err != nil {
		return nil, err
	}
	tree := decode(s.tree)
	for i, o := range in.Operations {
		if (o.Op == "set") != (o.Value != nil) {
			err = errors.New("a set takes a value, and a delete none")
		} else {
			tree, err = o.apply(tree)
		}
		if err != nil {
			return nil, fmt.Errorf("no operation was applied, because of number %d: %w", i+1, err)
		}
	}
	state, err := stateOf(tree)
	if err == nil {
		_, err = t.Exec("UPDATE speculations SET tree = ? WHERE handle = ?", []byte(state), in.Handle)
	}
	return object{"handle_id": in.Handle, "changes": len(between(decode(s.base), tree))}, err
}

func (t *txn) discard(in speculating) (any, error) {
	if _, err := t.own(in.Handle); err != nil {
		return nil, err
	}
	return object{"discarded": in.Handle}, t.end(in.Handle)
}

// promoted returns the head with a speculation's changes.
func (t *txn) promoted(handle int64) (any, error) {
	s, err := t.own(handle)
	if err != nil {
		return nil, err
	}
	return merge(nil, decode(s.base), decode(t.head), decode(s.tree))
}

type comparison struct {
	Handle  int64    `json:"handle"`
	Label   string   `json:"label"`
	Changes int      `json:"changes"`
	Tokens  []string `json:"tokens,omitzero"` // left out for a caller who may promote nothing
	Diff    diff     `json:"diff"`
}

func (t *txn) comparisons(in speculating) (any, error) {
	var all []comparison
	for _, handle := range in.Handles {
		s, err := t.speculation(handle)
		if err != nil {
			return nil, err
		}
		changes := between(decode(s.base), decode(s.tree))
		all = append(all, comparison{Handle: handle, Label: s.label, Changes: len(changes), Diff: changes})
	}
	return all, nil
}

// compare asks the gate for the tokens, so they are always those that a promotion would get.
func (g graph) compare(ctx context.Context, c *host.Call) (any, error) {
	result, err := inTurn(g, (*txn).comparisons)(ctx, c)
	if err != nil {
		return nil, err
	}
	all := result.([]comparison)
	for i, s := range all {
		promotion := object{"handle_id": s.Handle, "intent_category": "compare", "intent_description": "compare"}
		decision, err := c.Decide(ctx, "commit_spec", promotion, object{"structuredContent": forecast{Diff: s.Diff}})
		if err == nil {
			all[i].Tokens = append([]string{}, decision.Tokens...)
		} else if !errors.Is(err, host.ErrUnknownTool) {
			return nil, err
		}
	}
	return object{"speculations": all}, nil
}
