package rpc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

func TestReaderSurvivesAnyLine(t *testing.T) {
	long := strings.Repeat("x", 3*pipeBytes)
	huge := `{"result":{"a":"\"}` + strings.Repeat("x", jsontree.MaxBytes) + `"},"id":"late"}`
	deep := `{"params":` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + `,"id":3}`
	r := NewReader(strings.NewReader("\ufeff1\r\n\n  \n\"" + long + "\"\n" + huge + "\n" + deep + "\n2"))
	for _, want := range []struct {
		text, id string
		err      error
	}{{text: "1"}, {text: `"` + long + `"`}, {id: `"late"`, err: jsontree.ErrTooLarge}, {id: "3", err: jsontree.ErrTooDeep}, {text: "2"}} {
		line, err := r.Next()
		if err != nil {
			t.Fatal(err)
		}
		v, err := line.Parse()
		if !errors.Is(err, want.err) || string(v.Raw()) != want.text || err != nil && string(ID(line.Envelope())) != want.id {
			t.Errorf("got %.20s, %v, envelope %s; want %.40v", v.Raw(), err, line.Envelope().Raw(), want)
		}
	}
	if _, err := r.Next(); !errors.Is(err, io.EOF) {
		t.Errorf("at the end: %v", err)
	}
}

func TestOneMessageIsOneLine(t *testing.T) {
	var out bytes.Buffer
	if err := NewWriter(&out).Send(Request([]byte("1"), "m", []byte("{\"a\":\r{\"method\":\"smuggled\"}\r\n}"))); err != nil {
		t.Fatal(err)
	}
	if want := `{"jsonrpc":"2.0","id":1,"method":"m","params":{"a": {"method":"smuggled"}  }}` + "\n"; out.String() != want {
		t.Errorf("got %q", out.String())
	}
}

func TestSendersWaitForASlowPeerAndLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const senders = 50
		in, out := io.Pipe()
		w := NewWriter(out)
		result := call.Answer{JSON: []byte(`"` + strings.Repeat("x", backlogLimit/4) + `"`)}
		var sending sync.WaitGroup
		for i := range senders {
			sending.Go(func() { _ = w.Send(Reply(fmt.Append(nil, i), result)) })
		}
		synctest.Wait()
		w.mu.Lock()
		if held := w.writing + len(w.queued); held > 2*backlogLimit {
			t.Errorf("%d bytes are queued", held)
		}
		w.mu.Unlock()
		seen, r := map[string]bool{}, NewReader(in)
		for range senders {
			line, _ := r.Next()
			v, _ := line.Parse()
			seen[string(ID(v))] = bytes.Equal(v.Get("result").Raw(), result.JSON)
		}
		sending.Wait()
		for i := range senders {
			if !seen[fmt.Sprint(i)] {
				t.Errorf("reply %d is missing or damaged", i)
			}
		}
	})
}

// FuzzEnvelope holds the skeleton to the parser: wherever both can read an id, it is the same.
func FuzzEnvelope(f *testing.F) {
	f.Add([]byte(`{"result":{"id":1,"x":["\\","]\"}"]},"id":"a\"{"}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		got := ID(Line{Text: text}.Envelope())
		if v, err := jsontree.Parse(text); err == nil && len(text) < skeletonLimit && !bytes.Equal(got, ID(v)) {
			t.Fatalf("got %s, want %s", got, ID(v))
		}
	})
}
