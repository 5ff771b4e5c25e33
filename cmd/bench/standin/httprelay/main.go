// Httprelay serves the command in its second argument at the address in its first, with net/http and nothing else:
// the floor for any gateway over HTTP. It has no sessions, and reads only the id of a message.
package main

import (
	"bufio"
	"bytes"
	"log"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/front"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

type relay struct {
	toChild *os.File // its writes do not interleave
	waiting sync.Map // of *exchange, by id
}

// An exchange holds a request, and then its answer.
type exchange struct {
	bytes.Buffer
	answered chan struct{}
}

var exchanges = sync.Pool{New: func() any { return &exchange{answered: make(chan struct{}, 1)} }}

func main() {
	childIn, toChild, err := os.Pipe()
	check(err)
	fromChild, childOut, err := os.Pipe()
	check(err)
	child := exec.Command(os.Args[2])
	child.Stdin, child.Stdout, child.Stderr = childIn, childOut, os.Stderr
	check(child.Start())
	childIn.Close()
	childOut.Close()
	var r relay
	r.toChild, _ = front.Polled(toChild) // as tollgate's are; they last as long as the process
	answers, _ := front.Polled(fromChild)
	go r.deliver(bufio.NewReaderSize(answers, wire.BufferBytes))
	check(http.ListenAndServe(os.Args[1], &r))
}

func (r *relay) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	x := exchanges.Get().(*exchange)
	defer exchanges.Put(x)
	x.Reset()
	_, err := x.ReadFrom(req.Body)
	check(err)
	id := idOf(x.Bytes())
	if id != "" {
		r.waiting.Store(id, x)
	}
	_, err = r.toChild.Write(x.Bytes()) // the load generator ends each message with a newline
	check(err)
	if id == "" {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	<-x.answered
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(x.Len()))
	_, _ = w.Write(x.Bytes()) // the client reports what it misses
}

func (r *relay) deliver(answers *bufio.Reader) {
	for {
		line, err := answers.ReadSlice('\n')
		check(err)
		if found, ok := r.waiting.LoadAndDelete(idOf(line)); ok {
			x := found.(*exchange)
			x.Reset()
			x.Write(line)
			x.answered <- struct{}{}
		}
	}
}

func idOf(line []byte) string {
	envelope, _ := wire.Cut(make([]byte, 0, 256), line)
	message, err := jsontree.Parse(envelope)
	check(err)
	return string(message.Get("id").Raw())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
