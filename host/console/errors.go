package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/epoch"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/passkey"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/stored"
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
		{review.ErrNoSuchMark, http.StatusNotFound, "not_found"},
		{review.ErrNoSuchGrant, http.StatusNotFound, "not_found"},
		{review.ErrLongReason, http.StatusBadRequest, "bad_request"},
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
