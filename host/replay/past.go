package replay

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// What earlier calls left is recorded as the rules were told it. It stands for other rules only where they count and mark
// in the same way. The rest is open: a verdict holds if it is the same either way.

// limitKey is equal for charges that put the same amount against the same budget.
func limitKey(c call.Charge) string {
	return string(new(call.DigestOf(c.Counter[:], c.Amount[:], c.Max[:], []byte(c.Window.String())))[:])
}

// marking identifies the rules that give lasting tokens.
func marking(set *policy.Set) string {
	var parts [][]byte
	for _, rule := range set.Rules {
		if marks(rule) {
			parts = append(parts, rule.Digest[:])
		}
	}
	return call.DigestOf(parts...).String()
}

func marks(rule *policy.Rule) bool { return rule.Lasts > 0 && !rule.Monitor }

// markable returns the triggers that the rules could give as lasting tokens.
func markable(set *policy.Set) (tokens []string) {
	for _, rule := range set.Rules {
		for _, token := range rule.Triggers {
			gives := func(r *policy.Rule) bool { return marks(r) && (r.Judge != nil || slices.Contains(r.Tokens, token)) }
			if slices.ContainsFunc(set.Rules, gives) {
				tokens = append(tokens, token)
			}
		}
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

func (r *Record) keepPast(basis *call.Basis, set *policy.Set) {
	if basis == nil {
		return
	}
	if r.Past = basis.Past; basis.ReadsMarks {
		r.Marking = marking(set)
	}
	for _, charge := range basis.Charges {
		if slices.Contains(basis.Exceeded, charge.Rule) {
			r.Over = append(r.Over, limitKey(charge))
		} else {
			r.Within = append(r.Within, limitKey(charge))
		}
	}
}

// splitPast sorts what a decision rests on into what the record settles and what it leaves open.
func (j *judge) splitPast(r *Record, basis *call.Basis) (known, open call.Past) {
	if known.Marks = basis.Marks; basis.ReadsMarks && r.Marking != j.marking {
		open.Marks = j.markable
	}
	for _, charge := range basis.Charges {
		if key := limitKey(charge); slices.Contains(r.Over, key) {
			known.Exceeded = append(known.Exceeded, charge.Rule)
		} else if !slices.Contains(r.Within, key) {
			open.Exceeded = append(open.Exceeded, charge.Rule)
		}
	}
	open.Exceeded = slices.Compact(open.Exceeded) // a batch has several charges for one rule
	return known, open
}

// A supposition is one way in which the open part of the past may have been.
type supposition struct {
	call.Past
	missing []string
}

// suppose returns the past with each open limit exceeded or token held, and with all of them at once.
func suppose(known, open call.Past) (all []supposition) {
	with := func(more call.Past, missing ...string) {
		past := call.Past{Marks: slices.Concat(known.Marks, more.Marks), Exceeded: slices.Concat(known.Exceeded, more.Exceeded)}
		all = append(all, supposition{past, missing})
	}
	var names []string
	for _, token := range open.Marks {
		names = append(names, missingToken+token)
		with(call.Past{Marks: []string{token}}, missingToken+token)
	}
	for _, rule := range open.Exceeded {
		names = append(names, missingLimit+rule)
		with(call.Past{Exceeded: []string{rule}}, missingLimit+rule)
	}
	if len(names) > 1 {
		with(open, names...)
	}
	return all
}
