package rpc

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode"
)

func readAllEvents(t *testing.T, stream io.Reader) (data []string, mark Bookmark) {
	t.Helper()
	var kept []Line // as a session keeps them, past the next event
	if err := ReadEvents(stream, &mark, func(line Line) { kept = append(kept, line) }); err != nil {
		t.Fatal(err)
	}
	for _, line := range kept {
		data = append(data, string(line.Text))
	}
	return data, mark
}

func TestEventsAsServersWriteThem(t *testing.T) {
	data, mark := readAllEvents(t, strings.NewReader("\ufeffdata:a\r\ndata:  b\r\n\r\n: ping\n\nid: 7\nretry: 250\ndata:\n\nretry: soon\nid: 8\ndata: cut off"))
	if !slices.Equal(data, []string{"a\n b"}) || mark != (Bookmark{"7", 250 * time.Millisecond}) {
		t.Errorf("got %q, %v", data, mark)
	}
}

func FuzzReadEvents(f *testing.F) {
	for _, seed := range []string{"data: {}\n\n", "id: 1\r\nretry: 5\r\ndata: a\r\ndata\r\n\r\n", "\ufeff: x\n\ndata:\n\nid\n\n", "retry: 99999999999\ndata: x\n\r"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		whole, mark := readAllEvents(t, strings.NewReader(stream))
		dripped, drippedMark := readAllEvents(t, iotest.OneByteReader(strings.NewReader(stream)))
		if !slices.Equal(whole, dripped) || mark != drippedMark || mark.Retry < 0 {
			t.Fatalf("read whole: %q, %v; a byte at a time: %q, %v", whole, mark, dripped, drippedMark)
		}
		if strings.Contains(stream, "\r") || strings.TrimFunc(stream, unicode.IsSpace) == "" {
			return
		}
		framed := "data: " + strings.ReplaceAll(stream, "\n", "\ndata: ") + "\n\n"
		if data, _ := readAllEvents(t, strings.NewReader(framed+framed)); !slices.Equal(data, []string{stream, stream}) {
			t.Fatalf("sent twice as data, it came back as %q", data)
		}
	})
}
