package front

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	// freeBytes of each body are not counted against the budget, so that large requests cannot crowd out ordinary ones.
	freeBytes = 128 << 10
	// stepLimit is how long a client may take to send, or to read, each step of a body.
	stepBytes, stepLimit = 256 << 10, 10 * time.Second
)

var errOverloaded = errors.New("overloaded")

// readBody reads a request's body, and pays for it as it arrives, so that a length that is only claimed holds nothing.
func readBody(control *http.ResponseController, req *http.Request, budget *semaphore.Weighted) (body []byte, release func(), err error) {
	var paid int64
	release = func() { budget.Release(paid) }
	if req.ContentLength > jsontree.MaxBytes {
		return nil, release, jsontree.ErrTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(req.ContentLength, 0), freeBytes)+bytes.MinRead))
	for step := int64(freeBytes); ; step = stepBytes {
		_ = control.SetReadDeadline(time.Now().Add(stepLimit)) // a writer that has no deadlines has no slow network either
		switch _, err := io.CopyN(buffer, req.Body, step); {
		case buffer.Len() > jsontree.MaxBytes:
			return nil, release, jsontree.ErrTooLarge
		case errors.Is(err, io.EOF):
			_ = control.SetReadDeadline(time.Time{})
			return buffer.Bytes(), release, nil
		case err != nil:
			return nil, release, err
		case !reserve(req.Context(), budget, stepBytes):
			return nil, release, errOverloaded
		}
		paid += stepBytes
	}
}

// ReadBody reads a body for another front, within this one's limits on size, time and bytes in flight.
// The status is 200 or says which was passed. Release must be called once the body is no longer needed.
func (e *Endpoint) ReadBody(w http.ResponseWriter, req *http.Request) (body []byte, release func(), status int) {
	body, release, err := readBody(http.NewResponseController(w), req, e.budget)
	switch {
	case errors.Is(err, jsontree.ErrTooLarge):
		return nil, release, http.StatusRequestEntityTooLarge
	case errors.Is(err, errOverloaded):
		return nil, release, http.StatusServiceUnavailable
	case err != nil:
		return nil, release, http.StatusRequestTimeout
	}
	return body, release, http.StatusOK
}
