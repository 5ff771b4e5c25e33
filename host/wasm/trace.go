package wasm

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// The bounds on a trace.
const (
	maxTraced    = 256 // reads, and as many facts
	maxTraceText = 200
	maxTraceFact = 4 << 10
	maxLog       = 16 << 10
	maxLastWords = 1 << 10
)

// A Trace shows a person what runs did. Each run adds to it, up to a bound, and it changes neither verdict nor fuel.
// Its text comes from agents and plugins: escape it before printing.
type Trace struct {
	Reads []Read
	Facts []AskedFact
	// Omitted counts the reads and facts past the bound.
	Omitted int
	Log     string
}

// A Read is one value that a plugin got.
type Read struct {
	// Pointer starts at the input. One into Facts[n] starts with /facts/n.
	Pointer string
	Kind    jsontree.Kind
	// Value is JSON, or its start and then "… (N bytes)". It is empty for an absent value.
	Value string
}

// An AskedFact is one ask and its answer, shortened like a Read's value.
type AskedFact struct{ Name, Arg, JSON string }

func (r *run) traceRead(from node, pointer []byte, found node, text []byte) {
	t := r.trace
	if len(t.Reads) == maxTraced {
		t.Omitted++
		return
	}
	if found.part != wholeInput {
		text = found.Raw()
	}
	read := Read{r.pointerTo(from) + shorten(pointer, maxTraceText), found.kind(), shorten(text, maxTraceText)}
	if n := len(t.Reads); n == 0 || t.Reads[n-1] != read { // a second try with a larger buffer is no news
		t.Reads = append(t.Reads, read)
	}
}

func (t *Trace) addFact(name, arg, json []byte) {
	if len(t.Facts) == maxTraced {
		t.Omitted++
		return
	}
	t.Facts = append(t.Facts, AskedFact{string(name), shorten(arg, maxTraceFact), shorten(json, maxTraceFact)})
}

var nameEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// pointerTo searches for n, since a node does not know its parent. Only a trace pays for that.
func (r *run) pointerTo(n node) string {
	if n.part == wholeInput {
		return ""
	}
	var names []string
	if n.part < firstFact {
		names = []string{"", partNames[n.part]}
	} else {
		names = []string{"", "facts", strconv.Itoa(r.factsBefore + int(n.part-firstFact))}
	}
	for v := r.root(n.part); v != n.Value; {
		index := 0
		for v = v.First(); v.Offset(n.Value) < 0; v = v.Next() {
			index++
		}
		if key := v.Key(); key.Exists() {
			names = append(names, nameEscaper.Replace(shorten(key.Text(), maxTraceText)))
		} else {
			names = append(names, strconv.Itoa(index))
		}
	}
	return strings.Join(names, "/")
}

func shorten(text []byte, limit int) string {
	if len(text) <= limit {
		return string(text)
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return fmt.Sprintf("%s… (%d bytes)", text[:limit], len(text))
}

// A guestLog holds what a guest wrote with log, or to stdout and stderr.
type guestLog struct {
	all []byte // only for a trace
	// lastWords is the start of the last message, for a fault to quote. A panic is many writes to stderr in a row.
	lastWords []byte
	onStderr  bool
}

func (r *run) writeLog(text []byte, stderr bool) {
	l := &r.log
	if !stderr || !l.onStderr {
		l.lastWords = l.lastWords[:0]
	}
	l.lastWords, l.onStderr = appendUpTo(l.lastWords, text, maxLastWords), stderr
	r.traceLog(text)
}

func (r *run) traceLog(text []byte) {
	if r.trace != nil {
		r.log.all = appendUpTo(r.log.all, text, maxLog+1)
	}
}

func (t *Trace) addLog(text []byte) {
	if len(t.Log) > maxLog {
		return
	}
	if t.Log += string(text); len(t.Log) > maxLog {
		t.Log = t.Log[:maxLog] + "… (the log is full)"
	}
}

func appendUpTo(dst, text []byte, limit int) []byte {
	return append(dst, text[:min(len(text), limit-len(dst))]...)
}
