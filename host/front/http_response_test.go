package front

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A pacedClient takes this long over each step of a response.
type pacedClient struct {
	http.ResponseWriter
	pace time.Duration
}

func (c pacedClient) Write(p []byte) (int, error) {
	time.Sleep(c.pace)
	return len(p), nil
}

func TestSlowReadersAreCutOffOnlyWhileAnswersPileUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var unread, cut atomic.Int64
		answer := make([]byte, jsontree.MaxBytes)
		read := func(pace time.Duration) error {
			return newResponse(pacedClient{pace: pace}, httptest.NewRequest(http.MethodPost, "/", nil), &unread).write(answer)
		}
		var readers sync.WaitGroup
		for i := range 50 {
			readers.Go(func() {
				if errors.Is(read(time.Second+time.Duration(i)), errTooSlow) {
					cut.Add(1)
				}
			})
		}
		if err := read(time.Millisecond); err != nil {
			t.Error("a quick reader among them:", err)
		}
		time.Sleep(2 * stepLimit)
		if held := unread.Load(); held > budgetBytes {
			t.Errorf("%d MiB are still held", held>>20)
		}
		readers.Wait()
		if cut.Load() != 46 || unread.Load() != 0 {
			t.Errorf("%d were cut off, and not the 46 for whom there was no room; %d bytes are still counted", cut.Load(), unread.Load())
		}
	})
}
