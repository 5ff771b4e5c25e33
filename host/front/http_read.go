package front

import (
	"errors"
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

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
