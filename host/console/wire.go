package console

import (
	"cmp"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
)

const (
	maxBody            = 1 << 20
	usualPage, maxPage = 100, 10_000
	// writeLimit is the time for a client to read one answer, counted from when that is ready.
	writeLimit = time.Minute
)

func write(w http.ResponseWriter, status int, answer any) { WriteJSON(w, status, call.Marshal(answer)) }

// WriteJSON answers with the parts of one JSON text.
func WriteJSON(w http.ResponseWriter, status int, parts ...[]byte) {
	allowWrite(w)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	for _, text := range parts {
		_, _ = w.Write(text) // a client that has gone needs none
	}
}

func allowWrite(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeLimit)) // every server here has deadlines
}

// AllowWait lifts the write deadline, at which HTTP/2 would reset a stream that is only waiting.
func AllowWait(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // as in allowWrite
}

// checkType refuses all that a form, or a page of another origin, can send without asking first.
func checkType(req *http.Request) error {
	if mediaType, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type")); mediaType != "application/json" {
		return errorf(http.StatusUnsupportedMediaType, "the body is not marked as JSON: send Content-Type: application/json")
	}
	return nil
}

// posted makes an operation of one that takes a body.
func posted[Body any](do func(*visit, Body) (any, error)) operation { return postedUpTo(maxBody, do) }

func postedUpTo[Body any](limit int, do func(*visit, Body) (any, error)) operation {
	return func(v *visit) (any, error) {
		var body Body
		if err := readJSON(v.Request, &body, limit); err != nil {
			return nil, err
		}
		return do(v, body)
	}
}

// readJSON refuses members that it does not know, so that none is believed to have had an effect.
func readJSON(req *http.Request, into any, limit int) error {
	if err := checkType(req); err != nil {
		return err
	}
	body, err := io.ReadAll(io.LimitReader(req.Body, int64(limit)+1))
	if len(body) > limit {
		return errorf(http.StatusRequestEntityTooLarge, "the body is over %d MiB: send less", limit>>20)
	}
	if err == nil {
		err = json.Unmarshal(body, into, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return errorf(http.StatusBadRequest, "the body cannot be read (%.300s): see %s/openapi.json", err, Prefix)
	}
	return nil
}

// number reads a parameter of the query that is from 1 to most.
func (v *visit) number(name string, unset, most int64) (int64, error) {
	text := v.URL.Query().Get(name)
	if text == "" {
		return unset, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 || n > most {
		return 0, errorf(http.StatusBadRequest, "%s is %.40q: give a whole number from 1 to %d", name, text, most)
	}
	return n, nil
}

// page reads which part of a list is asked for.
func (v *visit) page() (before int64, limit int, err error) {
	before, badBefore := v.number("before", 0, 1<<53)
	n, badLimit := v.number("limit", usualPage, maxPage)
	return before, int(n), cmp.Or(badBefore, badLimit)
}
