package pgtest

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"
)

// A Relay stands for the network between a client and a Server.
type Relay struct {
	address, server string
	cut             atomic.Pointer[cut]
}

type cut struct {
	text    string
	arrives bool
}

// NewRelay listens until the test ends.
func (s *Server) NewRelay(t testing.TB) *Relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	r := &Relay{address: listener.Addr().String(), server: s.Address}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go r.carry(client)
		}
	}()
	return r
}

// Through returns a URL of the server that leads through the relay.
func (r *Relay) Through(url string) string { return strings.Replace(url, r.server, r.address, 1) }

// CutAt breaks the next connection that sends text, so that it hears no answer. The server gets that message if it arrives.
func (r *Relay) CutAt(text string, arrives bool) { r.cut.Store(&cut{text, arrives}) }

func (r *Relay) carry(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", r.server)
	if err != nil {
		return
	}
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		defer client.Close()
		_, _ = io.Copy(struct{ io.Writer }{client}, server) // until either leaves
	}()
	defer server.Close()
	for buffer := make([]byte, 1<<20); ; {
		n, err := client.Read(buffer)
		if c := r.cut.Load(); c != nil && bytes.Contains(buffer[:n], []byte(c.text)) && r.cut.CompareAndSwap(c, nil) {
			if client.Close(); c.arrives {
				_, _ = server.Write(buffer[:n]) // the test sees whether it did
				<-answered
			}
			return
		}
		if _, writeErr := server.Write(buffer[:n]); err != nil || writeErr != nil {
			return
		}
	}
}
