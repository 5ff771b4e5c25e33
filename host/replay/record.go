package replay

import (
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
