package rpc

import (
	"io"
	"testing"
)

// A short writer fails with this many bytes left.
type short int

func (s short) Write(p []byte) (int, error) { return len(p) - int(s), io.ErrShortWrite }

func TestOnlyACutMessageCountsAsNotSent(t *testing.T) {
	for left, notSent := range map[short]bool{1: false, 2: true} {
		w := NewWriter(left)
		if err := w.Send(Notification("a")); (err != nil) != notSent {
			t.Errorf("with %d bytes left: %v", left, err)
		}
		if w.Send(Notification("b")) == nil {
			t.Error("a message was taken after the failure")
		}
	}
}
