package console

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/epoch"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/passkey"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

const (
	maxBody            = 1 << 20
	usualPage, maxPage = 100, 10_000
	// writeLimit is the time for a client to read one answer, counted from when that is ready.
	writeLimit = time.Minute
)

// An Error is the API's word on a request that it did not carry out.
type Error struct {
	Status  int    `json:"-"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

type errorBody struct {
	Error *Error `json:"error"`
}

func errorf(status int, format string, args ...any) *Error {
	codes := map[int]string{
		http.StatusUnauthorized: "unauthenticated", http.StatusForbidden: "forbidden", http.StatusNotFound: "not_found",
		http.StatusConflict: "invalid_state", http.StatusRequestEntityTooLarge: "too_large", http.StatusUnsupportedMediaType: "not_json",
		http.StatusTooManyRequests: "too_many", http.StatusInternalServerError: "internal", http.StatusBadGateway: "server_error",
		http.StatusServiceUnavailable: "unavailable",
	}
	return &Error{status, cmp.Or(codes[status], "bad_request"), fmt.Sprintf(format, args...)}
}

// Refuse answers with an error in the API's form.
func Refuse(w http.ResponseWriter, status int, message string) {
	writeError(w, errorf(status, "%s", message))
}

func errorOf(err error) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if refusal, ok := errors.AsType[epoch.Refusal](err); ok {
		return errorf(http.StatusConflict, "%s", refusal)
	}
	for _, known := range []struct {
		cause  error
		status int
		code   string
	}{
		{review.ErrNotFound, http.StatusNotFound, "not_found"},
		{review.ErrNoMark, http.StatusNotFound, "not_found"},
		{review.ErrLasting, http.StatusForbidden, "forbidden"},
		{review.ErrAmbiguous, http.StatusBadRequest, "ambiguous_id"},
		{review.ErrReason, http.StatusBadRequest, "reason_required"},
		{review.ErrNotPending, http.StatusConflict, "invalid_state"},
		{review.ErrNotApproved, http.StatusConflict, "invalid_state"},
		{review.ErrNotUnknown, http.StatusConflict, "invalid_state"},
		{review.ErrRepeated, http.StatusConflict, "already_approved"},
		{review.ErrNoGrant, http.StatusConflict, "not_grantable"},
		{review.ErrDamaged, http.StatusConflict, "integrity_failed"},
		{review.ErrSelfApproval, http.StatusForbidden, "self_approval"},
		{review.ErrRole, http.StatusForbidden, "insufficient_role"},
		{review.ErrPasskey, http.StatusForbidden, "passkey_required"},
		{stored.ErrInvalid, http.StatusBadRequest, "bad_request"},
		{stored.ErrNotFound, http.StatusNotFound, "not_found"},
		{stored.ErrConflict, http.StatusConflict, "invalid_state"},
		{stored.ErrDamaged, http.StatusConflict, "integrity_failed"},
		{govern.ErrUnloaded, http.StatusServiceUnavailable, "unavailable"},
		{passkey.ErrRefused, http.StatusForbidden, "passkey_refused"},
	} {
		if errors.Is(err, known.cause) {
			return &Error{known.status, known.code, err.Error()}
		}
	}
	return errorf(http.StatusInternalServerError, "%v", err)
}

func writeError(w http.ResponseWriter, err error) {
	e := errorOf(err)
	write(w, e.Status, errorBody{e})
}

func write(w http.ResponseWriter, status int, answer any) { writeJSON(w, status, call.Marshal(answer)) }

func writeJSON(w http.ResponseWriter, status int, parts ...[]byte) {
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

// allowWait lifts the write deadline, at which HTTP/2 would reset a stream that is only waiting.
func allowWait(w http.ResponseWriter) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // as in allowWrite
}

// checkType refuses all that a form, or a page of another origin, can send without asking first.
func checkType(req *http.Request) error {
	if mediaType, _, _ := mime.ParseMediaType(req.Header.Get("Content-Type")); mediaType != "application/json" {
		return errorf(http.StatusUnsupportedMediaType, "the body is not marked as JSON: send Content-Type: application/json")
	}
	return nil
}

// readJSON refuses members that it does not know, so that none is believed to have had an effect.
func readJSON(req *http.Request, into any) error { return readJSONUpTo(req, into, maxBody) }

func readJSONUpTo(req *http.Request, into any, limit int) error {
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
