package replay

import (
	"encoding/binary"
	"errors"
)

type batchWriter struct {
	bytes  []byte
	common map[string]uint64
	texts  uint64
}

func (w *batchWriter) number(n *uint64) { w.bytes = binary.AppendUvarint(w.bytes, *n) }

func (w *batchWriter) count(n int) int {
	w.bytes = binary.AppendUvarint(w.bytes, uint64(n))
	return n
}

func (w *batchWriter) text(s *string, common bool) {
	if common {
		if n, seen := w.common[*s]; seen {
			w.bytes = binary.AppendUvarint(w.bytes, 2*n+1)
			return
		}
		if w.common == nil {
			w.common = map[string]uint64{}
		}
		w.common[*s] = w.texts
	}
	w.bytes, w.texts = append(binary.AppendUvarint(w.bytes, 2*uint64(len(*s))), *s...), w.texts+1
}

var errMalformed = errors.New("a batch of recorded calls cannot be read")

// A batchReader yields zero values after its first error.
type batchReader struct {
	rest  string
	texts []string
	err   error
}

func (r *batchReader) fail() { r.rest, r.err = "", errMalformed }

func (r *batchReader) number(n *uint64) {
	var size int
	if *n, size = binary.Uvarint([]byte(r.rest[:min(len(r.rest), binary.MaxVarintLen64)])); size <= 0 {
		r.fail()
		return
	}
	r.rest = r.rest[size:]
}

func (r *batchReader) count(int) int {
	var n uint64
	if r.number(&n); n > uint64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *batchReader) text(s *string, _ bool) {
	var n uint64
	r.number(&n)
	switch earlier, n := n%2 == 1, n/2; {
	case earlier && n < uint64(len(r.texts)):
		*s = r.texts[n]
	case !earlier && n <= uint64(len(r.rest)):
		*s, r.rest = r.rest[:n], r.rest[n:]
		r.texts = append(r.texts, *s)
	default:
		r.fail()
	}
}

// readBatch visits each record, which is good until the next.
func readBatch(batch []byte, visit func(*Record)) error {
	var record Record
	for r := (&batchReader{rest: string(batch)}); r.rest != ""; visit(&record) {
		record = Record{}
		if record.code(r); r.err != nil {
			return r.err
		}
	}
	return nil
}
