package audit

import (
	"bytes"
	"crypto/hmac"
	"encoding/binary"
	"math/bits"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// A clue rules out events of a block by one row of its index.
type clue struct {
	row     int
	ruleOut func(set *blockSet, block int64, stored []byte)
}

// lastClues are the fields with few values. The others go first, since a block that is ruled out is not looked at again.
var lastClues = []string{"principal", "rule", "code", "server", "outcome", "verdict", "type"}

func (s *search) findClues() {
	for _, t := range s.terms {
		s.clues = append(s.clues, clue{t.field, func(set *blockSet, block int64, hashes []byte) { set.addOthers(hashes, termHash(block, t.value)) }})
	}
	slices.SortStableFunc(s.clues, func(a, b clue) int {
		return slices.Index(lastClues, fields[a.row]) - slices.Index(lastClues, fields[b.row])
	})
	if lacking := lacks(s.text); lacking != nil {
		s.clues = append(s.clues, clue{sketchRow, func(set *blockSet, _ int64, stored []byte) {
			if lacking(stored) {
				*set = wholeBlock
			}
		}})
	}
}

// narrow returns what is left of an indexed window. A row that is missing from the index rules nothing out.
func (s *search) narrow(tx store.Tx, window span) (parts []span, err error) {
	first := (window.from - 1) / blockSize
	ruledOut := make([]blockSet, (window.to-1)/blockSize-first+1)
	if s.timed() {
		err = s.ruleOutByTime(tx, first, ruledOut)
	}
	for i := 0; err == nil && i < len(s.clues); i++ {
		err = s.ruleOutBy(s.clues[i], tx, first, ruledOut)
	}
	for i, set := range ruledOut {
		start := (first + int64(i)) * blockSize
		if start < s.base { // pruning has cut the block, and verification can no longer check its index
			set = blockSet{}
		}
		left := set.rest()
		part := span{max(window.from, start+1+left.from), min(window.to, start+1+left.to)}
		if n := len(parts); n > 0 && part.from <= part.to && part.from == parts[n-1].to+1 {
			parts[n-1].to = part.to
		} else if part.from <= part.to {
			parts = append(parts, part)
		}
	}
	if err != nil {
		return nil, err
	}
	return parts, nil
}

func (s *search) ruleOutByTime(tx store.Tx, first int64, sets []blockSet) error {
	for row, err := range tx.Query("SELECT seq, earliest, latest FROM audit_waypoints WHERE seq BETWEEN $1 AND $2", (first+1)*blockSize, (first+int64(len(sets)))*blockSize) {
		if err != nil {
			return err
		}
		if seq := row.Int(0); seq%blockSize == 0 && !s.overlaps(time.UnixMicro(row.Int(1)), time.UnixMicro(row.Int(2))) {
			sets[seq/blockSize-1-first] = wholeBlock
		}
	}
	return nil
}

// ruleOutBy reads no rows for the blocks at either end that are ruled out already.
func (s *search) ruleOutBy(c clue, tx store.Tx, first int64, sets []blockSet) error {
	for len(sets) > 0 && sets[0] == wholeBlock {
		first, sets = first+1, sets[1:]
	}
	for len(sets) > 0 && sets[len(sets)-1] == wholeBlock {
		sets = sets[:len(sets)-1]
	}
	if len(sets) == 0 {
		return nil
	}
	for row, err := range tx.Query("SELECT id, hashes, seal FROM audit_terms WHERE id BETWEEN $1 AND $2", termsID(c.row, first), termsID(c.row, first+int64(len(sets))-1)) {
		if err != nil {
			return err
		}
		id, stored := row.Int(0), row.Bytes(1)
		if block := id - termsID(c.row, 0); s.seals == nil || hmac.Equal(row.Bytes(2), s.seals.seal(id, stored)) {
			c.ruleOut(&sets[block-first], block, stored)
		}
	}
	return nil
}

// A blockSet has a bit for each event of a block.
type blockSet [blockSize / 64]uint64

var wholeBlock = blockSet{1<<64 - 1, 1<<64 - 1, 1<<64 - 1, 1<<64 - 1}

// addOthers adds the events that do not have the hash.
func (set *blockSet) addOthers(hashes []byte, hash uint16) {
	others, wanted := wholeBlock, binary.LittleEndian.AppendUint16(make([]byte, 0, 2), hash)
	hashes = hashes[:min(len(hashes), 2*blockSize)]
	for at := 0; ; at++ {
		next := bytes.Index(hashes[at:], wanted)
		if next < 0 {
			break
		}
		if at += next; at%2 == 0 {
			others[at/2/64] &^= 1 << (at / 2 % 64)
		}
	}
	for i := range set {
		set[i] |= others[i]
	}
}

// rest returns the places, from 0, of the first and last event that is not in the set.
func (set *blockSet) rest() span {
	left := span{blockSize, -1}
	for i, word := range set {
		if ^word != 0 {
			left = span{min(left.from, int64(64*i+bits.TrailingZeros64(^word))), int64(64*i + bits.Len64(^word) - 1)}
		}
	}
	return left
}
