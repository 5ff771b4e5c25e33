package main

import (
	"strings"
	"testing"
)

func TestReadEvents(t *testing.T) {
	const answer = `data: {"id":7,"result":{}}`
	for _, test := range []struct {
		name, stream string
		id           int // 0 for an error
	}{
		{"one event", "event: message\n" + answer + "\n\n", 7},
		{"CRLF", answer + "\r\n\r\n", 7},
		{"after a comment and an empty event", ": alive\n\nid: 1\ndata:\n\n" + answer + "\n\n", 7},
		{"after a notification", "data: {\"method\":\"notifications/progress\"}\n\n" + answer + "\n\n", 7},
		{"on two lines", "data: {\"id\":7,\ndata: \"result\":{}}\n\n", 7},
		{"cut short", answer + "\n", 0},
		{"not JSON", "data: {\n\n", 0},
	} {
		a, err := new(connection).readEvents(strings.NewReader(test.stream))
		if a.id != test.id || (err != nil) != (test.id == 0) {
			t.Errorf("%s: id %d, %v", test.name, a.id, err)
		}
	}
}
