package schema

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	// maxWeight bounds the values in one call, each counted once for each level above it, since every fault lists its path.
	maxWeight = 1 << 20
	// The validator computes exactly, which for a longer number or exponent takes more than linear time.
	maxNumber   = 400
	maxExponent = 3
	// standIn starts what takes the place of a long string. No JSON text has this byte.
	standIn = "\xff"
)

// An instance turns JSON into the values that the validator takes.
type instance struct {
	// A string longer than longString, if that is set, is not read unless a rule asks for its text.
	longString int
	long       []jsontree.Value
	weight     int
	unreadable bool
}

func (in *instance) read(v jsontree.Value, depth int) any {
	if in.weight += depth; in.weight > maxWeight {
		in.unreadable = true
		return nil
	}
	switch v.Kind() {
	case jsontree.True, jsontree.False:
		return v.Kind() == jsontree.True
	case jsontree.Number:
		in.unreadable = in.unreadable || !isModest(v)
		return json.Number(v.Raw())
	case jsontree.String:
		if in.longString == 0 || len(v.Raw()) <= in.longString {
			return v.AsString()
		}
		in.long = append(in.long, v)
		return standIn + strconv.Itoa(len(in.long)-1)
	case jsontree.Array:
		items := []any{}
		for item := v.First(); item.Exists() && !in.unreadable; item = item.Next() {
			items = append(items, in.read(item, depth+1))
		}
		return items
	case jsontree.Object:
		members := map[string]any{}
		for member := v.First(); member.Exists() && !in.unreadable; member = member.Next() {
			members[member.Key().AsString()] = in.read(member, depth+1)
		}
		return members
	}
	return nil
}

// text returns the content of a string that read has returned.
func (in *instance) text(s string) []byte {
	if index, ok := strings.CutPrefix(s, standIn); ok {
		i, _ := strconv.Atoi(index)
		return in.long[i].Text()
	}
	return []byte(s)
}

// isModest reports whether v is a number that is cheap to compute with.
func isModest(v jsontree.Value) bool {
	raw := v.Raw()
	if v.Kind() != jsontree.Number || len(raw) > maxNumber {
		return false
	}
	e := bytes.IndexAny(raw, "eE")
	return e < 0 || len(bytes.TrimLeft(raw[e+1:], "+-0")) <= maxExponent
}
