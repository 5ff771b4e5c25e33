// Package outbound posts to a service that the config or a flag names. It follows no redirect,
// and no error of its own quotes the address, a header or the answer, any of which may be a secret.
package outbound

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// A redirect could lead a request off https or to another host.
var client = http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Post makes one attempt, and returns the body of a success for the caller to close. Its error is for backoff.Retry:
// a refusal is permanent unless busy says so of its status, and then carries the wait that Retry-After asks for.
func Post(ctx context.Context, url string, body []byte, header http.Header, busy func(status int) bool) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, backoff.Permanent(Cause(err))
	}
	request.Header.Set("Content-Type", "application/json")
	for name, values := range header {
		request.Header[http.CanonicalHeaderKey(name)] = values
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, Unreached{Cause(err)}
	}
	status := response.StatusCode
	if status/100 == 2 {
		return response.Body, nil
	}
	defer response.Body.Close()
	err = errors.New(strings.TrimSpace(fmt.Sprintf("the answer was %d %s", status, http.StatusText(status))))
	if !busy(status) {
		return nil, backoff.Permanent(err)
	}
	if wait := retryAfter(response.Header.Get("Retry-After")); wait > 0 {
		return nil, fmt.Errorf("%w: %w", err, &backoff.RetryAfterError{Duration: wait})
	}
	return nil, err
}

// Unreached is the error of an attempt that got no answer.
type Unreached struct{ error }

func (e Unreached) Unwrap() error { return e.error }

// retryAfter reads seconds or a date (RFC 9110, 10.2.3). More seconds than 16 bits hold count as the most that they do.
func retryAfter(header string) time.Duration {
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), 24*time.Hour).Round(time.Millisecond)
	}
	seconds, _ := strconv.ParseUint(header, 10, 16)
	return time.Duration(seconds) * time.Second
}

// Cause names the kind of a failure. The errors of net/http quote the URL or its host.
func Cause(err error) error {
	if cause, ok := errors.AsType[*os.SyscallError](err); ok {
		return cause
	}
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the host was not found")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the host's certificate is not trusted")
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return ErrLate
	}
	return errors.New("the connection failed")
}

// ErrLate is a deadline that passed.
var ErrLate = errors.New("no answer came in time")
