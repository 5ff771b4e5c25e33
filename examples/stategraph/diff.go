package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
)

// An operation is one step of a diff, in the form that std/changes reads.
type operation struct {
	Op    string   `json:"op"`
	Path  string   `json:"path"`
	Old   document `json:"old,omitzero"`
	Value document `json:"value,omitzero"`
}

// A diff turns one tree into another, when its operations are applied in order.
type diff []operation

// absent stands for the value of a key that an object lacks.
type absent struct{}

func member(object map[string]any, key string) any {
	if value, found := object[key]; found {
		return value
	}
	return absent{}
}

func keysOf(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func between(before, after any) diff { return diff{}.walk(nil, before, after) }

func (d diff) walk(at path, before, after any) diff {
	switch a := before.(type) {
	case absent:
		return append(d, operation{Op: add, Path: at.String(), Value: encode(after)})
	case map[string]any:
		if b, ok := after.(map[string]any); ok {
			for _, key := range keysOf(a, b) {
				d = d.walk(at.child(key), member(a, key), member(b, key))
			}
			return d
		}
	case []any:
		if b, ok := after.([]any); ok {
			return d.walkList(at, a, b)
		}
	}
	if after == (absent{}) {
		return append(d, operation{Op: remove, Path: at.String(), Old: encode(before)})
	} else if before != after {
		return append(d, operation{Op: replace, Path: at.String(), Old: encode(before), Value: encode(after)})
	}
	return d
}

// walkList passes over the equal items at both ends. Unless the rest were edited in place, it counts as removed and added,
// so that a removal cannot hide as a row of replacements.
func (d diff) walkList(at path, a, b []any) diff {
	start := 0
	for len(a) > 0 && len(b) > 0 && reflect.DeepEqual(a[0], b[0]) {
		a, b, start = a[1:], b[1:], start+1
	}
	for len(a) > 0 && len(b) > 0 && reflect.DeepEqual(a[len(a)-1], b[len(b)-1]) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	item := func(i int) path { return at.child(strconv.Itoa(start + i)) }
	if editedInPlace(a, b) {
		for i := range a {
			d = d.walk(item(i), a[i], b[i])
		}
		return d
	}
	for i := range slices.Backward(a) {
		d = d.walk(item(i), a[i], absent{})
	}
	for i := range b {
		d = d.walk(item(i), absent{}, b[i])
	}
	return d
}

// editedInPlace reports whether two lists are equally long, and no item has moved.
func editedInPlace(a, b []any) bool {
	if len(a) != len(b) {
		return false
	}
	left, came := map[string]bool{}, []string{}
	for i := range a {
		if was, is := string(encode(a[i])), string(encode(b[i])); was != is {
			left[was], came = true, append(came, is)
		}
	}
	return !slices.ContainsFunc(came, func(item string) bool { return left[item] })
}

var opposite = map[string]string{add: remove, remove: add, replace: replace}

// undo takes the tree that the diff led to back to the one that it started from.
func (d diff) undo(tree any) (_ any, err error) {
	for _, o := range slices.Backward(d) {
		var old any
		if o.Old != nil {
			old = decode(o.Old)
		}
		if tree, err = edit(tree, split(o.Path), opposite[o.Op], old); err != nil {
			return nil, err
		}
	}
	return tree, nil
}

// merge makes on head the changes that lead from base to mine, unless head has changed any of the same values. A list is one value.
func merge(at path, base, head, mine any) (any, error) {
	if reflect.DeepEqual(base, mine) {
		return head, nil
	} else if reflect.DeepEqual(base, head) {
		return mine, nil
	}
	b, wasObject := base.(map[string]any)
	h, isObject := head.(map[string]any)
	m, staysObject := mine.(map[string]any)
	if !wasObject || !isObject || !staysObject {
		return nil, fmt.Errorf("a newer commit has changed %s, and would be overwritten: speculate again from main", at)
	}
	merged := maps.Clone(h)
	for _, key := range keysOf(b, m) {
		value, err := merge(at.child(key), member(b, key), member(h, key), member(m, key))
		if err != nil {
			return nil, err
		}
		if merged[key] = value; value == (absent{}) {
			delete(merged, key)
		}
	}
	return merged, nil
}
