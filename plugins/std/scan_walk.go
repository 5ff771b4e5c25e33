package main

import tollgate "github.com/tollgate-mcp/tollgate/sdk/go"

// A scanWalk visits values until it finds something that it cannot mask. Its methods report whether to go on.
// Their protocol says that names are MCP's: inside a tool's own data, a member called type or blob is like any other.
type scanWalk struct {
	*scanner
	root    tollgate.Value
	masking bool
	what    string // that it stopped at, if anything

	values, bytes int // seen so far
	skimmed       bool
	skimBudget    int // the bytes that skims of objects may still take
}

// isClean reports, at most once, that there is nothing to find in the whole root. To visit a value costs as much as
// to scan some hundred bytes, so where values turn out small and many, it is worth one pass over their JSON.
func (w *scanWalk) isClean() bool {
	if w.values++; w.skimmed || w.values < 24+w.bytes/1024 {
		return false
	}
	clean, size := w.skim(w.root)
	w.skimmed, w.skimBudget = true, 3*size
	return clean
}

func (w *scanWalk) skim(v tollgate.Value) (clean bool, size int) {
	_, json := v.Read()
	return !w.suspects(unescape(json)), len(json)
}

// mayPassOver skims an object in a root that was not clean, so that only the records which hold something are visited.
// The budget keeps the time linear in deep JSON.
func (w *scanWalk) mayPassOver(object tollgate.Value) bool {
	if w.skimBudget <= 0 {
		return false
	}
	clean, size := w.skim(object)
	w.skimBudget -= size
	return clean
}

func (w *scanWalk) value(member string, v tollgate.Value, protocol bool) bool {
	if w.isClean() {
		return false
	}
	switch v.Kind() {
	case tollgate.String:
		return w.text(member, v, protocol)
	case tollgate.Array:
		return w.array(member, v, protocol)
	case tollgate.Object:
		return w.mayPassOver(v) || w.object(v, protocol)
	}
	return true
}

func (w *scanWalk) array(member string, v tollgate.Value, protocol bool) bool {
	for item := range v.Items() {
		if !w.value(member, item, protocol) {
			return false
		}
	}
	return true
}

func (w *scanWalk) object(v tollgate.Value, protocol bool) bool {
	for name, member := range v.Members() {
		if what := w.findInName(name); what != "" {
			w.what = what + " in a member's name"
			return false
		}
		role := fieldRole(name, protocol)
		if role == binaryField && isBinary(v, name, member) {
			continue
		}
		if !w.value(name, member, protocol && role != payloadField && role != binaryField) {
			return false
		}
	}
	return true
}

func (w *scanWalk) text(member string, v tollgate.Value, protocol bool) bool {
	text, _ := v.Text()
	w.bytes += len(text)
	what := w.find(member, unescape(text))
	if what == "" {
		return true
	}
	role := fieldRole(member, protocol)
	if role == handleField && w.skipsHandles {
		return true
	}
	if w.masking && role != fixedField && role != handleField {
		text, _ = v.Text() // as it was sent
		if standIn := w.mask(text, role == uriField); standIn != "" {
			v.SetText(standIn)
			return true
		}
	}
	w.what = what
	return false
}
