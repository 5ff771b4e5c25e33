package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A document is JSON text. Decoded, it is a tree of maps and slices that is the decoder's own to change.
type document = json.RawMessage

const maxDepth = 64

// decode keeps the digits of numbers. It is given only JSON that has been checked.
func decode(text document) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		panic(err)
	}
	return tree
}

// encode sorts keys, so equal trees have equal text.
func encode(tree any) document {
	text, err := json.Marshal(tree)
	if err != nil {
		panic(err)
	}
	return text
}

// A path leads from the root through keys and list positions. Its text is a JSON Pointer.
type path []string

var escape, unescape = strings.NewReplacer("~", "~0", "/", "~1"), strings.NewReplacer("~0", "~", "~1", "/")

func (p path) String() (text string) {
	for _, key := range p {
		text += "/" + escape.Replace(key)
	}
	return text
}

func (p path) child(key string) path { return append(slices.Clip(p), key) }

func split(pointer string) path {
	p := strings.Split(pointer, "/")[1:]
	for i := range p {
		p[i] = unescape.Replace(p[i])
	}
	return p
}

// parsePath reads a path as people type it, where a slash more or less makes no difference.
func parsePath(text string) (path, error) {
	p := slices.DeleteFunc(split("/"+text), func(key string) bool { return key == "" })
	if slices.Contains(p, ".") || slices.Contains(p, "..") {
		return nil, fmt.Errorf("the path %q has . or .. in it: write it from the root", text)
	}
	return p, nil
}

// position reads a key as one of the first n positions of a list.
func position(key string, n int) (int, bool) {
	i, _ := strconv.Atoi(key)
	return i, strconv.Itoa(i) == key && 0 <= i && i < n
}

func lookup(node any, p path) (any, error) {
	for n, key := range p {
		found := false
		switch parent := node.(type) {
		case map[string]any:
			node, found = parent[key]
		case []any:
			var i int
			if i, found = position(key, len(parent)); found {
				node = parent[i]
			}
		}
		if !found {
			return nil, fmt.Errorf("there is nothing at %s: get its parent to see what there is", p[:n+1])
		}
	}
	return node, nil
}

// The kinds of edit, as in JSON Patch. Only in a list does add differ from replace: it moves the later items up.
const add, replace, remove = "add", "replace", "remove"

// edit changes a tree in place, makes the objects that are missing on the way, and returns the new root.
func edit(node any, p path, kind string, value any) (_ any, err error) {
	if len(p) == 0 {
		return value, nil
	}
	key, last := p[0], len(p) == 1
	switch parent := node.(type) {
	case map[string]any:
		child, found := parent[key]
		if !found {
			child = map[string]any{}
		}
		if last && kind == remove {
			delete(parent, key)
		} else {
			parent[key], err = edit(child, p[1:], kind, value)
		}
		return parent, err
	case []any:
		i, ok := position(key, len(parent)+1)
		switch {
		case !ok || i == len(parent) && !last:
			return nil, fmt.Errorf("%q is no position in a list of %d: count from 0, or set %[2]d to append", key, len(parent))
		case last && kind == remove:
			return slices.Delete(parent, i, i+1), nil
		case last && kind == add || i == len(parent):
			return slices.Insert(parent, i, value), nil
		}
		parent[i], err = edit(parent[i], p[1:], kind, value)
		return parent, err
	}
	return nil, fmt.Errorf("%q would go inside a value that is no object or list: set that value whole", key)
}

// A write sets the value at Path, or deletes it if there is no Value.
type write struct {
	Path  string   `json:"path"`
	Value document `json:"value"`
}

func (w write) apply(tree any) (any, error) {
	p, err := parsePath(w.Path)
	if err != nil {
		return nil, err
	}
	if w.Value == nil {
		if _, err := lookup(tree, p); err != nil {
			return nil, err
		} else if len(p) == 0 {
			return map[string]any{}, nil
		}
		return edit(tree, p, remove, nil)
	}
	value := decode(w.Value)
	if _, isObject := value.(map[string]any); len(p) == 0 && !isObject {
		return nil, errors.New("the root is an object: give a path, such as /apps/web")
	} else if len(p)+depth(value) > maxDepth {
		return nil, fmt.Errorf("the state would be more than %d levels deep: flatten the value", maxDepth)
	}
	return edit(tree, p, replace, value)
}

func depth(node any) (levels int) {
	switch node := node.(type) {
	case map[string]any:
		for _, child := range node {
			levels = max(levels, 1+depth(child))
		}
	case []any:
		for _, child := range node {
			levels = max(levels, 1+depth(child))
		}
	}
	return levels
}
