package audit

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// blockSize is how many events are indexed together. Block b holds those from b*blockSize+1 on.
const blockSize = 256

// fields are the members that the index knows. Their order is part of its format.
var fields = [...]string{
	"type", "call", "request", "principal", "server", "tool", "verdict", "rule", "code", "reviewer", "outcome", "epoch", "session",
}

const typeField, verdictField = 0, 6

// After those of the fields, a block's index has these rows.
const (
	sketchRow = len(fields) + iota // a sketch of the bodies
	countsRow                      // how many decisions had each of the verdicts, in two bytes each
	indexRows
)

// A digest is what the index needs of an event: the fields as they stand between their quotes, and the time.
type digest struct {
	values [len(fields)][]byte
	time   []byte
}

// read takes the strings with which a body begins, which is many times faster than decoding it.
func (d *digest) read(body []byte) {
	*d = digest{}
	rest := body[bytes.IndexByte(body, ',')+1:]
	for len(rest) > 0 && rest[0] == '"' {
		name, after, _ := bytes.Cut(rest[1:], []byte(`"`))
		text, isString := bytes.CutPrefix(after, []byte(`:"`))
		end := closingQuote(text)
		if !isString || end < 0 {
			return
		}
		if string(name) == "time" {
			d.time = text[:end]
		}
		for i := range fields {
			if fields[i] == string(name) {
				d.values[i] = text[:end]
				break
			}
		}
		rest = text[min(end+2, len(text)):]
	}
}

func closingQuote(text []byte) int {
	if end := bytes.IndexByte(text, '"'); end <= 0 || text[end-1] != '\\' {
		return end
	}
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return -1
}

// when returns the event's time. An unreadable one is long ago.
func (d *digest) when() (at time.Time) {
	_ = at.UnmarshalText(d.time)
	return at
}

// spelling returns a value as a body has it between its quotes.
func spelling(value string) []byte {
	quoted := jsontree.AppendQuote(nil, value)
	return quoted[1 : len(quoted)-1]
}

// termHash is FNV-1a, salted with the block so that two values that collide in one block do not in the next. It is never 0.
func termHash(block int64, value []byte) uint16 {
	const golden = 0x9e3779b97f4a7c15
	h := 14695981039346656037 ^ uint64(block)*golden
	for _, b := range value {
		h = (h ^ uint64(b)) * 1099511628211
	}
	return max(1, uint16((h^h>>32)*golden>>48))
}

// termsID keeps the rows of one kind together, so that a search reads no others.
func termsID(row int, block int64) int64 { return int64(row)<<48 | block }

// A blockIndex has, for each field, two bytes of hash for each event of one block, or nothing if no event has the field.
// The other rows follow.
type blockIndex struct {
	terms            [indexRows][]byte
	earliest, latest int64
}

func newBlockIndex() blockIndex { return blockIndex{earliest: math.MaxInt64, latest: math.MinInt64} }

func (b *blockIndex) add(l link, d *digest) {
	block, place := (l.seq-1)/blockSize, (l.seq-1)%blockSize
	if b.terms[sketchRow] == nil {
		b.terms[sketchRow], b.terms[countsRow] = new(sketch)[:], make([]byte, 2*len(verdictCounts{}))
	}
	(*sketch)(b.terms[sketchRow]).addBody(l.body)
	if verdict, ok := d.verdict(); ok {
		count := b.terms[countsRow][2*verdict:]
		binary.LittleEndian.PutUint16(count, binary.LittleEndian.Uint16(count)+1)
	}
	for i, value := range d.values {
		if len(value) == 0 {
			continue
		}
		if b.terms[i] == nil {
			b.terms[i] = make([]byte, 2*blockSize)
		}
		binary.LittleEndian.PutUint16(b.terms[i][2*place:], termHash(block, value))
	}
	at := d.when().UnixMicro()
	b.earliest, b.latest = min(b.earliest, at), max(b.latest, at)
}
