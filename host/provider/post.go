package provider

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/outbound"
)

const (
	defaultTimeout   = 30 * time.Second
	maxReplyBytes    = 1 << 20
	statusOverloaded = 529
)

var errShape = errors.New("its answer is not JSON of the expected shape")

// post sends a request and decodes the reply. While the service says that it is busy, it tries again until the deadline.
func post(ctx context.Context, url, key string, request, reply any) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
		defer cancel()
	}
	headers, body := http.Header{}, call.Marshal(request)
	if key = strings.TrimSpace(key); key != "" {
		headers.Set("Authorization", "Bearer "+key)
	}
	deadline, _ := ctx.Deadline()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.Multiplier, pauses.MaxInterval = 250*time.Millisecond, 2, 5*time.Second
	text, err := backoff.Retry(ctx, func() ([]byte, error) { return attempt(ctx, url, body, headers) },
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(time.Until(deadline)))
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return outbound.ErrLate
	case err != nil:
		return err
	case json.Unmarshal(text, reply) != nil:
		return errShape
	}
	return nil
}

func attempt(ctx context.Context, url string, body []byte, headers http.Header) ([]byte, error) {
	reply, err := outbound.Post(ctx, url, body, headers, func(status int) bool { return status == http.StatusTooManyRequests || status == statusOverloaded })
	if _, unreached := errors.AsType[outbound.Unreached](err); unreached {
		return nil, backoff.Permanent(err) // a call waits meanwhile
	} else if err != nil {
		return nil, err
	}
	defer reply.Close()
	switch text, err := io.ReadAll(io.LimitReader(reply, maxReplyBytes+1)); {
	case err != nil:
		return nil, backoff.Permanent(outbound.Cause(err))
	case len(text) > maxReplyBytes:
		return nil, backoff.Permanent(fmt.Errorf("its answer is over %d MiB", maxReplyBytes>>20))
	default:
		return text, nil
	}
}
