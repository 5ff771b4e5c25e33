package wasm

import (
	"bytes"
	"index/suffixarray"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// spellings holds strings by their folded form.
type spellings map[string][]string

func (s spellings) add(text []byte) {
	if len(text) > abi.MaxName {
		return
	}
	if folded := jsontree.Fold(string(text)); !slices.Contains(s[folded], string(text)) {
		s[folded] = append(s[folded], string(text))
	}
}

func (s spellings) addKeys(root jsontree.Value) {
	for v := range root.Walk() {
		if key := v.Key(); key.Exists() {
			s.add(key.Text())
		}
	}
}

// addStrings adds both keys and values.
func (s spellings) addStrings(root jsontree.Value) {
	s.addKeys(root)
	for v := range root.Walk() {
		if v.Kind() == jsontree.String {
			s.add(v.Text())
		}
	}
}

// words is the ASCII text in a module, in which strings need have nothing between them.
type words struct {
	text   []byte
	folded *suffixarray.Index
}

func wordsIn(memory []byte) words {
	const shortest, most = 2, 8 << 20
	var text []byte
	for run := range bytes.FieldsFuncSeq(memory, func(r rune) bool { return r <= ' ' || r > '~' }) {
		if len(run) >= shortest && len(text)+len(run) < most {
			text = append(append(text, run...), 0)
		}
	}
	return words{text, suffixarray.New([]byte(jsontree.Fold(string(text))))}
}

// spellings returns the ways in which the text spells a folded key, with the likeliest first: dryRun before DryRun.
func (w words) spellings(folded string) (found []string) {
	const mostPlaces = 256
	for _, at := range w.folded.Lookup([]byte(folded), mostPlaces) {
		if spelling := w.text[at : at+len(folded)]; !slices.Contains(found, string(spelling)) {
			found = append(found, string(spelling))
		}
	}
	slices.SortFunc(found, func(a, b string) int { return strings.Compare(b, a) })
	return found
}

// sameVote reports whether two readings of a call would have the same effect. Their reasons may differ.
func sameVote(a, b *Output) bool {
	return a.Verdict == b.Verdict && a.Role == b.Role && a.Approvers == b.Approvers && a.TTL == b.TTL &&
		slices.Equal(a.Tokens, b.Tokens) && bytes.Equal(a.Risk, b.Risk) && bytes.Equal(a.Fallback, b.Fallback)
}
