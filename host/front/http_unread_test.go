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

func TestTheLongestStalledReadersAreCutOffToMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var held unread
		var cut atomic.Int64
		answer := make([]byte, jsontree.MaxBytes)
		read := func(pace time.Duration) error {
			return newResponse(pacedClient{pace: pace}, httptest.NewRequest(http.MethodPost, "/", nil), &held).write(answer)
		}
		var readers sync.WaitGroup
		readers.Go(func() {
			if err := read(time.Millisecond); err != nil {
				t.Error("a quick reader that came before them:", err)
			}
		})
		for range 50 {
			readers.Go(func() {
				if errors.Is(read(time.Second), errTooSlow) {
					cut.Add(1)
				}
			})
			time.Sleep(2 * time.Millisecond)
			synctest.Wait()
			if held.mu.Lock(); held.bytes > budgetBytes {
				t.Errorf("%d MiB are held", held.bytes>>20)
			}
			held.mu.Unlock()
		}
		readers.Wait()
		if cut.Load() != 47 || held.bytes != 0 {
			t.Errorf("%d were cut off, and not the 47 for whom there was no room; %d bytes are still counted", cut.Load(), held.bytes)
		}
	})
}
