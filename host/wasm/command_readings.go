package wasm

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// The host cannot see which keys a command looks up, and a server that folds case takes Force for force. So the command
// also judges the call with keys respelled as its settings or its module spell them, or else in lower case. If that changes
// its vote, and not by hiding a key that it did read, it had overlooked one. Keys that the tool declares are taken as sent.

const (
	maxSpellings = 4  // of one key
	maxReadings  = 48 // of one call
)

// resultKeys are those that MCP declares for a result.
var resultKeys = jsontree.MustParse(`{"content":0,"contents":0,"messages":0,"structuredContent":0,"isError":0,"_meta":0,"type":0,"text":0,"uri":0,"role":0}`)

// A rereading is the further runs that one call gets.
type rereading struct {
	ctx      context.Context
	plugin   *Plugin
	role     Role
	question call.Question
	sent     Output
	runs     int
	agreed   [sha256.Size]byte // the last reading that got the same vote

	subject jsontree.Value         // the arguments or the result
	others  map[string][]string    // by key as sent, the spellings to try
	twins   map[jsontree.Value]int // pairs of members that a server might take for one: 0 for the first, 1 for the second
}

// checkOtherReadings returns the output for the call as sent, with the fuel of all runs, if it stands.
func (c *wasiCommand) checkOtherReadings(ctx context.Context, p *Plugin, role Role, q call.Question, sent Output) (Output, *Fault) {
	e := rereading{ctx: ctx, plugin: p, role: role, question: q, sent: sent, subject: q.Input(), others: map[string][]string{}, twins: map[jsontree.Value]int{}}
	if fault := catch(func() { e.check(c.words) }); fault != nil {
		return Output{Fuel: e.sent.Fuel}, fault
	}
	return e.sent, nil
}

func (e *rereading) check(module words) {
	declared := spellings{}
	if declared.addKeys(e.question.Definition); e.role == Screen {
		e.subject = e.question.Result
		declared.addKeys(resultKeys)
	}
	for v := range e.subject.Walk() {
		if v.Kind() == jsontree.Object {
			e.noteKeys(v, module, declared)
		}
	}
	if e.firstDoubt() != nil {
		e.forgetRead(slices.Sorted(maps.Keys(e.others)))
		if doubt := e.firstDoubt(); doubt != nil {
			panic(&Fault{call.CodeAmbiguousKey, doubt.Error()})
		}
	}
}

// noteKeys also refuses two keys that a server might take for one, if the command has any spelling of them, and three always.
func (e *rereading) noteKeys(object jsontree.Value, module words, declared spellings) {
	seen := map[string]jsontree.Value{}
	for member := range object.Children() {
		key := member.Key().AsString()
		folded := jsontree.Fold(key)
		known := func() []string { return slices.Concat(e.plugin.names[folded], module.spellings(folded)) }
		twin, hasTwin := seen[folded]
		switch seen[folded] = member; {
		case hasTwin && (known() != nil || e.twins[twin] == 1):
			panic(&Fault{call.CodeAmbiguousKey, (&jsontree.CaseError{Sent: key, Known: twin.Key().AsString()}).Error()})
		case hasTwin:
			e.twins[twin], e.twins[member] = 0, 1
		case !slices.Contains(declared[folded], key):
			if _, noted := e.others[key]; !noted {
				e.others[key] = likeliest(known(), folded)
			}
		}
	}
}

func likeliest(known []string, folded string) []string {
	if known == nil { // a compiler can turn a short string into instructions
		return []string{strings.ToLower(folded)}
	}
	return known[:min(len(known), maxSpellings)]
}

// firstDoubt names a key that was respelled in the first reading to get another vote.
func (e *rereading) firstDoubt() *jsontree.CaseError {
	for round := range maxSpellings {
		doubt := e.try(func(key string, member jsontree.Value) string {
			others := e.others[key]
			switch turn, isTwin := e.twins[member]; {
			case isTwin && turn == min(round, 1): // in lower case they would be one, so they take turns
				return strings.ToLower(jsontree.Fold(key))
			case isTwin:
				return hidden(key)
			case len(others) == 0:
				return key
			case member.Kind() >= jsontree.Array || round >= len(others):
				return others[0] // a worse guess would hide all that is inside
			}
			return others[round]
		})
		if doubt != nil {
			return doubt
		}
	}
	return nil
}

// forgetRead takes as sent those of keys without which the command votes otherwise.
func (e *rereading) forgetRead(keys []string) {
	missed := e.try(func(key string, _ jsontree.Value) string {
		if _, found := slices.BinarySearch(keys, key); found {
			return hidden(key)
		}
		return key
	})
	switch {
	case missed == nil:
	case len(keys) == 1:
		delete(e.others, keys[0])
	default:
		e.forgetRead(keys[:len(keys)/2])
		e.forgetRead(keys[len(keys)/2:])
	}
}

func hidden(key string) string { return "~" + key + "~" }

// try has the command judge the call with its keys renamed. If that changes its vote, it returns the first of them.
func (e *rereading) try(rename func(key string, member jsontree.Value) string) (first *jsontree.CaseError) {
	var edits []jsontree.Edit
	for member := range e.subject.Walk() {
		if key := member.Key(); key.Exists() && member != e.subject {
			if name := rename(key.AsString(), member); name != key.AsString() {
				edits = append(edits, jsontree.Edit{Old: key, New: jsontree.AppendQuote(nil, name)})
				if first == nil || first.Known == hidden(first.Sent) {
					first = &jsontree.CaseError{Sent: key.AsString(), Known: name}
				}
			}
		}
	}
	if edits == nil {
		return nil
	}
	renamed, err := jsontree.Parse(e.subject.AppendEdited(nil, edits...))
	if err == nil && renamed.Digest() == e.agreed {
		return nil
	}
	if e.runs++; err != nil || e.runs > maxReadings {
		panic(faultf(call.CodeAmbiguousKey, "the call has too many keys that the tool does not declare, and that the policy may spell in another case: "+
			"send fewer, or write the policy with an SDK"))
	}
	q, c := e.question, *e.question.Call
	if q.Call = &c; e.role == Screen {
		q.Result = renamed
	} else {
		c.Arguments = renamed
	}
	var out Output
	fault := e.plugin.runOnce(e.ctx, e.role, &q, nil, &out)
	switch e.sent.Fuel += out.Fuel; {
	case e.ctx.Err() != nil:
		panic(stopped(e.ctx))
	case fault != nil && fault.Code != CodeTrap && fault.Code != CodeBadReturn && fault.Code != CodeBadABIUse:
		panic(fault) // a caller can size a call so that just this run meets a limit, which says nothing of the keys
	case fault != nil || !sameVote(&out, &e.sent):
		return first
	}
	e.agreed = renamed.Digest()
	return nil
}
