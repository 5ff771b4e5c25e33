package rpc

import (
	"bufio"
	"bytes"
	"io"
	"runtime"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A Reader splits a stream into lines.
type Reader struct{ in *bufio.Reader }

// NewReader returns a Reader on in.
func NewReader(in io.Reader) *Reader { return &Reader{bufio.NewReaderSize(in, pipeBytes)} }

// A Line is one message's text, which the caller owns.
type Line struct {
	// Text is nil if the line was over jsontree.MaxBytes.
	Text     []byte
	skeleton *skeleton
}

// Next returns the next line that is not blank. Its error is that of the stream.
func (r *Reader) Next() (Line, error) {
	if r.in.Buffered() == 0 {
		runtime.Gosched() // whoever got the last line goes on at once, on this warm core, and not after a read that finds nothing
	}
	for {
		line, err := r.line()
		line.Text = bytes.TrimPrefix(line.Text, []byte("\ufeff")) // PowerShell and .NET start a stream with it
		if line.skeleton != nil || len(bytes.TrimSpace(line.Text)) > 0 {
			return line, nil
		}
		if err != nil {
			return Line{}, err
		}
	}
}

func (r *Reader) line() (line Line, err error) {
	var chunks [][]byte
	for size, more := 0, true; more; {
		var chunk []byte
		chunk, more, err = r.in.ReadLine()
		if size += len(chunk); size <= jsontree.MaxBytes {
			chunks = append(chunks, bytes.Clone(chunk))
			continue
		}
		if line.skeleton == nil {
			line.skeleton = new(skeleton)
		}
		for _, piece := range append(chunks, chunk) {
			line.skeleton.add(piece)
		}
		chunks = nil
	}
	if len(chunks) == 1 {
		line.Text = chunks[0]
	} else if line.skeleton == nil {
		line.Text = bytes.Join(chunks, nil)
	}
	return line, err
}

// Parse reads the line strictly, for a message that is to be judged.
func (l Line) Parse() (jsontree.Value, error) {
	if l.skeleton != nil {
		return jsontree.Value{}, jsontree.ErrTooLarge
	}
	return jsontree.Parse(l.Text)
}

// Outline reads the line down to the members of its params or result, for a message that is passed on.
func (l Line) Outline() (jsontree.Value, error) {
	if l.skeleton != nil {
		return jsontree.Value{}, jsontree.ErrTooLarge
	}
	return jsontree.Outline(l.Text, 2)
}

// Envelope returns the short top-level members of a line that did not parse, so that its failure
// can be told to the one request that it concerns. It is absent if even they cannot be read.
func (l Line) Envelope() jsontree.Value {
	s := l.skeleton
	if s == nil {
		s = new(skeleton)
		s.add(l.Text)
	}
	envelope, _ := jsontree.Outline(s.text, 1)
	return envelope
}

// A skeleton is a JSON text with every nested array and object emptied, made in bounded memory from
// pieces of any size and depth. It is needed because some SDKs write the id after the payload.
type skeleton struct {
	text              []byte
	depth             int
	inString, escaped bool
}

const skeletonLimit = 64 << 10

func (s *skeleton) add(piece []byte) {
	for _, c := range piece {
		outer := s.depth
		switch {
		case s.escaped:
			s.escaped = false
		case s.inString:
			s.inString, s.escaped = c != '"', c == '\\'
		case c == '"':
			s.inString = true
		case c == '{' || c == '[':
			s.depth++
		case c == '}' || c == ']':
			s.depth--
		}
		if min(outer, s.depth) <= 1 && len(s.text) < skeletonLimit {
			s.text = append(s.text, c)
		}
	}
}
