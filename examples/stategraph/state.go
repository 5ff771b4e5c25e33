package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
)

type object = map[string]any

type reading struct {
	Ref   string `json:"ref"`
	Path  string `json:"path"`
	Limit int    `json:"limit"`
}

func (t *txn) get(in reading) (any, error) {
	p, err := parsePath(in.Path)
	if err != nil {
		return nil, err
	}
	tree, err := t.treeAt(in.Ref)
	if err != nil {
		return nil, err
	}
	value, err := lookup(tree, p)
	return object{"value": encode(value)}, err
}

func (t *txn) log(in reading) (any, error) {
	number, err := t.resolve(in.Ref)
	if err != nil {
		return nil, err
	}
	commits, err := selectJSON[document](t, "SELECT record FROM commits WHERE number <= ? ORDER BY number DESC LIMIT ?", number, cmp.Or(in.Limit, 10))
	return object{"commits": commits}, err
}

// A change to main is the promotion of a speculation, or else one write.
type change struct {
	Handle int64 `json:"handle_id"`
	write
	intent
}

// outcome returns the tree that a change would leave, and the diff from the head to that.
func (t *txn) outcome(c change) (tree any, changes diff, err error) {
	if c.Handle == 0 {
		tree, err = c.apply(decode(t.head))
	} else {
		tree, err = t.promoted(c.Handle)
	}
	if err != nil {
		return nil, nil, err
	}
	changes = between(decode(t.head), tree)
	_, err = stateOf(tree)
	return tree, changes, cmp.Or(err, keepsPlans(changes))
}

// A forecast is the result of a preview. It names no commit, so an approval outlives the commits that do not alter it.
type forecast struct {
	Diff diff `json:"diff"`
	// Impossible is why the change cannot be made. That is no failure of the preview, so that the call itself can tell the agent.
	Impossible string `json:"impossible,omitzero"`
}

func (t *txn) preview(c change) (any, error) {
	_, changes, err := t.outcome(c)
	if err != nil {
		return forecast{diff{}, err.Error()}, nil
	}
	return forecast{Diff: changes}, nil
}

// change is set, delete and commit_spec. It commits only the very diff that the gate judged.
func (t *txn) change(c change) (any, error) {
	tree, changes, err := t.outcome(c)
	if err != nil {
		return nil, err
	}
	var judged struct {
		Forecast struct{ Diff document } `json:"structuredContent"`
	}
	if json.Unmarshal(t.call.Preview, &judged) != nil || judged.Forecast.Diff == nil {
		return nil, errors.New("nothing was committed, since this tool has no preview: restore its line under [servers.graph] in the config")
	} else if !bytes.Equal(encode(decode(judged.Forecast.Diff)), encode(decode(encode(changes)))) {
		return nil, errors.New("nothing was committed, since the change is no longer the one that was judged: call again")
	}
	if err := t.end(c.Handle); err != nil {
		return nil, err
	}
	return t.commit(tree, changes, c.intent)
}
