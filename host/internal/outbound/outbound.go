// Package outbound posts JSON to a service that the config names. It follows no redirect,
// and no error of its own quotes the address, a header or the answer, any of which may be a secret.
package outbound

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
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

// Post makes one attempt. The caller closes the response's body.
func Post(ctx context.Context, url string, body []byte, headers map[string]string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, backoff.Permanent(Cause(err))
	}
	request.Header.Set("Content-Type", "application/json")
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, Cause(err)
	}
	return response, nil
}

// Refusal is the error of a response that is no success, for backoff.Retry: it is permanent unless retry is set,
// and carries the wait that Retry-After asks for.
func Refusal(response *http.Response, retry bool) error {
	err := errors.New(strings.TrimSpace(fmt.Sprintf("the answer was %d %s", response.StatusCode, http.StatusText(response.StatusCode))))
	if !retry {
		return backoff.Permanent(err)
	}
	if wait := retryAfter(response.Header.Get("Retry-After")); wait > 0 {
		return fmt.Errorf("%w: %w", err, &backoff.RetryAfterError{Duration: wait})
	}
	return err
}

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
