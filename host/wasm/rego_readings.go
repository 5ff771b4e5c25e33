package wasm

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// The host cannot see a Rego policy's lookups, but it knows the strings that they can be made of. If a key differs from
// one only by case, the policy also judges the call as a server that folds case would read it, and must vote the same.
// So {"Path": …} cannot slip past a deny on path, and {"env": {"PATH": …}} is not refused for it.

// regoConstants returns the policy's strings. OPA's compiler writes a value for each, in a row after true and false.
func (r *run) regoConstants() spellings {
	const booleans, size = "\x09\x01\x09\x00", 12
	constant := []byte{opaConstantString, 0, 0, 0}
	memory := r.read(0, r.machine.Size())
	start := bytes.LastIndex(memory, append([]byte(booleans), constant...))
	if start < 0 {
		unknownOPA()
	}
	s := spellings{}
	for row := memory[start+len(booleans):]; len(row) >= size && bytes.HasPrefix(row, constant); row = row[size:] {
		r.charge(fuelValue + abi.FuelStep*abi.MaxName)
		words := binary.LittleEndian.Uint64(row[4:])
		s.add(r.read(words>>32, words))
	}
	return s
}

// A reading is one way to spell the keys and numbers of a call.
type reading struct {
	known [2]spellings // the module's and the settings'
	// round 0 has all as sent. Round n has each key in the n-th spelling that the policy knows, and numbers in plain digits.
	round, rounds int
	doubt         error // names the first thing that this round changed
}

// respell returns a key as this round reads it. named holds the object's keys so far that the policy has a spelling of.
func (h *heap) respell(key []byte, named *map[string][]byte) []byte {
	h.charge(abi.FuelStep * len(key))
	folded := jsontree.Fold(string(key))
	known := h.known[0][folded]
	if more := h.known[1][folded]; more != nil {
		known = slices.Concat(known, more)
	}
	if !slices.ContainsFunc(known, func(name string) bool { return name != string(key) }) && h.round == 0 || known == nil {
		return key
	}
	if h.rounds = max(h.rounds, len(known)); h.round == 0 {
		return key
	}
	if twin, ok := (*named)[folded]; ok { // a server might take either
		if string(key) == known[0] {
			key = twin
		}
		panic(&Fault{call.CodeAmbiguousKey, (&jsontree.CaseError{Sent: string(key), Known: known[0]}).Error()})
	}
	if *named == nil {
		*named = map[string][]byte{}
	}
	(*named)[folded] = key
	name := known[(h.round-1)%len(known)]
	if name != string(key) && h.doubt == nil {
		h.doubt = &jsontree.CaseError{Sent: string(key), Known: name}
	}
	return []byte(name)
}

// plainDigits returns a number as this round reads it. The module finds a number in a set by a float that it works out
// inexactly from an exponent, so 1e-1 would slip past a deny on the set {0.1}, and -0 past one on a large set with 0.
func (h *heap) plainDigits(number []byte) []byte {
	if !bytes.ContainsAny(number, "eE") && (number[0] != '-' || len(bytes.Trim(number, "-0.")) > 0) {
		return number
	}
	if h.rounds = max(h.rounds, 1); h.round == 0 {
		return number
	}
	exact := h.rational(string(number))
	places, _ := exact.FloatPrec()
	if h.doubt == nil {
		h.doubt = fmt.Errorf("the policy's vote depends on how a number or key is spelled: write %.40s in plain digits", number)
	}
	return []byte(exact.FloatString(places))
}

var errUnsteady = errors.New("the policy gave two votes on the same input: build it again with opa")

// checkOtherReadings follows an evaluation of the call as sent.
func (h *heap) checkOtherReadings(evaluate func()) {
	sent := h.out
	for h.round < h.rounds {
		h.round, h.doubt = h.round+1, nil
		evaluate()
		if !sameVote(&h.out, &sent) {
			panic(faultf(call.CodeAmbiguousKey, "%v", cmp.Or(h.doubt, errUnsteady)))
		}
	}
	h.out = sent
}
