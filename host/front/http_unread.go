package front

import (
	"container/list"
	"errors"
	"net/http"
	"sync"
	"time"
)

var errTooSlow = errors.New("the client reads too slowly for a gateway that is short of room")

// unread keeps the large messages that clients are reading within budgetBytes. A new one makes room by cutting off
// the clients that have read nothing for longest, so that those who stop reading cannot crowd out the others.
type unread struct {
	mu       sync.Mutex
	bytes    int
	messages list.List // of *unreadMessage, the longest stalled first
}

type unreadMessage struct {
	bytes   int
	control *http.ResponseController
	place   *list.Element // nil once it is cut off or read
}

func (u *unread) add(bytes int, control *http.ResponseController) *unreadMessage {
	u.mu.Lock()
	defer u.mu.Unlock()
	for u.bytes+bytes > budgetBytes && u.messages.Len() > 0 {
		stalled := u.messages.Front().Value.(*unreadMessage)
		_ = stalled.control.SetWriteDeadline(time.Unix(1, 0)) // which ends the write that it is blocked in
		u.drop(stalled)
	}
	m := &unreadMessage{bytes: bytes, control: control}
	m.place, u.bytes = u.messages.PushBack(m), u.bytes+bytes
	return m
}

// advance notes that m's client is reading, and reports whether it may go on.
func (u *unread) advance(m *unreadMessage) bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	if m.place != nil {
		u.messages.MoveToBack(m.place)
	}
	return m.place != nil
}

func (u *unread) remove(m *unreadMessage) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.drop(m)
}

func (u *unread) drop(m *unreadMessage) {
	if m.place != nil {
		u.messages.Remove(m.place)
		m.place, u.bytes = nil, u.bytes-m.bytes
	}
}
