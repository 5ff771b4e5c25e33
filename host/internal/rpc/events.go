package rpc

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// AppendEvent appends a message as a server-sent event.
func (m Message) AppendEvent(dst []byte) []byte {
	return append(m.AppendTo(append(dst, "event: message\ndata: "...)), "\n\n"...)
}

// A Bookmark is what a stream of events has said about taking it up again.
type Bookmark struct {
	LastID string
	Retry  time.Duration
}

// ReadEvents hands the data of each server-sent event to receive, until the stream ends.
func ReadEvents(stream io.Reader, mark *Bookmark, receive func(Line)) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, jsontree.MaxBytes+len("data: \r\n"))
	lines.Split(splitLinesOnce())
	var data []byte
	for id := mark.LastID; lines.Scan(); {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(bytes.TrimPrefix(field, []byte("\ufeff"))) {
		case "data":
			if len(data)+len(value) > jsontree.MaxBytes {
				return jsontree.ErrTooLarge
			}
			data = append(append(slices.Grow(data, len(value)+1), value...), '\n')
		case "id":
			id = string(value)
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				mark.Retry = time.Duration(ms) * time.Millisecond
			}
		}
		if len(lines.Bytes()) == 0 {
			if mark.LastID = id; len(bytes.TrimSpace(data)) > 0 {
				receive(Line{Text: data[:len(data)-1]})
			}
			data = nil
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return jsontree.ErrTooLarge
	}
	return lines.Err()
}

// splitLinesOnce is bufio.ScanLines, which would search a long line from its start after every read.
func splitLinesOnce() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	}
}
