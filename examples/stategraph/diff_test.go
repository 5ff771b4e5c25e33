package main

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func trees(levels int) *rapid.Generator[any] {
	leaves := rapid.SampledFrom([]any{nil, true, "a", "b", json.Number("1"), json.Number("1.0")})
	if levels == 0 {
		return leaves
	}
	return rapid.OneOf(leaves, rapid.SliceOfN(trees(levels-1), 0, 4).AsAny(), objects(levels))
}

func objects(levels int) *rapid.Generator[any] {
	return rapid.MapOfN(rapid.SampledFrom([]string{"a", "0", "", "a/b", "~1"}), trees(levels-1), 0, 3).AsAny()
}

func TestADiffCanBeUndone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pair := rapid.SampledFrom([]*rapid.Generator[any]{objects(3), rapid.SliceOfN(trees(1), 0, 5).AsAny()}).Draw(t, "kind")
		before, after := encode(pair.Draw(t, "before")), encode(pair.Draw(t, "after"))
		var stored diff
		value(0, json.Unmarshal(encode(between(decode(before), decode(after))), &stored))
		if undone := encode(value(stored.undo(decode(after)))); !bytes.Equal(undone, before) {
			t.Fatalf("undoing %s gave %s", encode(stored), undone)
		}
	})
}

func TestAMergeMakesMyChangesAndKeepsTheirs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		start := encode(objects(3).Draw(t, "base"))
		edited := func(who string) any {
			w := write{rapid.StringMatching(`(/[a0b]){1,2}`).Draw(t, who), rapid.SampledFrom([]document{nil, document(`2`), document(`{"a":[]}`)}).Draw(t, who)}
			if tree, err := w.apply(decode(start)); err == nil {
				return tree
			}
			return decode(start)
		}
		base, head, mine := decode(start), edited("head"), edited("mine")
		merged, err := merge(nil, base, head, mine)
		if err == nil && (!reflect.DeepEqual(between(head, merged), between(base, mine)) || !reflect.DeepEqual(between(mine, merged), between(base, head))) {
			t.Fatalf("the merge is %s", encode(merged))
		}
	})
}

func FuzzAPathReadsBackAsItIsWritten(f *testing.F) {
	for _, text := range []string{"", "/", "a//b/", "/a~1b/~0/~", "/../a"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := parsePath(text); err == nil && !slices.Equal(value(parsePath(p.String())), p) {
			t.Errorf("%q is %q, written %q", text, []string(p), p)
		}
	})
}
