package replay

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// MaxRecord bounds one call's arguments, preview, facts and definition. Of a larger call, only that it was made is kept.
const MaxRecord = 1 << 20

// A Record is a call with all that its decision was a function of. Text is JSON unless it is a name.
type Record struct {
	ID   string // as in the audit log
	Time time.Time
	Was  Ruling

	Kind, Server, Name string
	Definition         string
	// Schema is the input schema that the client was shown, if that is not the definition's.
	Schema string
	// Profile is the digest of the tool's table in the config, under which Preview was made.
	Profile string

	Principal, Client string
	Scopes, Groups    []string

	Arguments, Preview string
	Tokens             []string
	Facts              []Fact
	call.Past
	// Marking identifies the rules that gave the marks. It is empty if no rule looked at those.
	Marking string
	// Within and Over hold the key of each limit that the call was weighed against.
	Within, Over []string
	// Vetoed says that a built-in server refused the call, which it does under any rules.
	Vetoed bool
	// TooLarge says that the record has no definition, arguments, preview or facts.
	TooLarge bool
}

// A Ruling is what a set of rules said of a call. It holds nothing of the arguments.
type Ruling struct {
	Verdict call.Verdict `json:"verdict"`
	Rule    string       `json:"rule"`
	Code    call.Code    `json:"code"`
}

// A coder writes or reads a batch, which is records one after another. A number is a uvarint. A text is twice its
// length and then its bytes, or else the odd number 2n+1, for the n-th text of the batch that was written out.
type coder interface {
	number(*uint64)
	// text may be stored once for the whole batch if it is common.
	text(s *string, common bool)
	// count is a number of items that follow.
	count(n int) int
}

// code is the format of a record, in both directions.
func (r *Record) code(c coder) {
	micros, verdict := uint64(r.Time.UnixMicro()), uint64(r.Was.Verdict)
	c.number(&micros)
	c.number(&verdict)
	r.Time, r.Was.Verdict = time.UnixMicro(int64(micros)), call.Verdict(min(verdict, uint64(call.Allow)))
	for _, flag := range [...]*bool{&r.Vetoed, &r.TooLarge} {
		var n uint64
		if *flag {
			n = 1
		}
		c.number(&n)
		*flag = n != 0
	}
	for _, s := range [...]*string{&r.ID, &r.Arguments, &r.Preview} {
		c.text(s, false)
	}
	for _, s := range [...]*string{&r.Was.Rule, (*string)(&r.Was.Code), &r.Kind, &r.Server, &r.Name, &r.Definition, &r.Schema, &r.Profile, &r.Principal, &r.Client, &r.Marking} {
		c.text(s, true)
	}
	for _, list := range [...]*[]string{&r.Scopes, &r.Groups, &r.Tokens, &r.Marks, &r.Exceeded, &r.Within, &r.Over} {
		codeList(c, list, func(s *string) { c.text(s, true) })
	}
	codeList(c, &r.Facts, func(f *Fact) {
		c.text(&f.Name, true)
		c.text(&f.Arg, false)
		c.text(&f.JSON, false)
	})
}

func codeList[T any](c coder, list *[]T, item func(*T)) {
	if n := c.count(len(*list)); n != len(*list) {
		*list = make([]T, n)
	}
	for i := range *list {
		item(&(*list)[i])
	}
}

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
