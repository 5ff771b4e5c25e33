package front

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	// freeBytes of each body are not counted against the budget, so that large requests cannot crowd out ordinary ones.
	freeBytes = 128 << 10
	// stepLimit is how long a client may take to send, or to read, each step of a body.
	stepBytes, stepLimit = 256 << 10, 10 * time.Second
)

// ReadBody reads a request's body, and pays for it as it arrives, so that a length that is only claimed holds nothing.
// The status is 200, or says which limit was passed: size, time or bytes in flight. Release must be called once the body is no longer needed.
func (e *Endpoint) ReadBody(w http.ResponseWriter, req *http.Request) (body []byte, release func(), status int) {
	var paid int64
	control, release := http.NewResponseController(w), func() { e.budget.Release(paid) }
	if req.ContentLength > jsontree.MaxBytes {
		return nil, release, http.StatusRequestEntityTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, min(max(req.ContentLength, 0), freeBytes)+bytes.MinRead))
	for step := int64(freeBytes); ; step = stepBytes {
		_ = control.SetReadDeadline(time.Now().Add(stepLimit)) // a writer that has no deadlines has no slow network either
		switch _, err := io.CopyN(buffer, req.Body, step); {
		case buffer.Len() > jsontree.MaxBytes:
			return nil, release, http.StatusRequestEntityTooLarge
		case errors.Is(err, io.EOF):
			_ = control.SetReadDeadline(time.Time{})
			return buffer.Bytes(), release, http.StatusOK
		case err != nil:
			return nil, release, http.StatusRequestTimeout
		case !reserve(req.Context(), e.budget, stepBytes):
			return nil, release, http.StatusServiceUnavailable
		}
		paid += stepBytes
	}
}
