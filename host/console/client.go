package console

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// A Client does a reviewer's work through the API, on a remote gateway or in this process. A refusal is an [*Error].
type Client struct {
	origin, token string
	transport     http.RoundTripper // and no http.Client, which would follow a redirect
}

// Remote returns a client of the gateway at address. A path in that, such as /mcp, is ignored.
func Remote(address, token string) (*Client, error) {
	u, err := url.Parse(address)
	if err != nil || !config.IsSecure(u) || u.User != nil {
		return nil, errors.New(`the URL must start with "https://" (or "http://" on loopback) and name no user, so that the token stays secret`)
	}
	return &Client{config.Origin(u), token, http.DefaultTransport}, nil
}

// open returns the body of a successful answer.
func (c *Client) open(ctx context.Context, path string, body any) (io.ReadCloser, error) {
	method, text := http.MethodGet, []byte(nil)
	if body != nil {
		method, text = http.MethodPost, call.Marshal(body)
	}
	req, err := http.NewRequestWithContext(ctx, method, c.origin+Prefix+path, bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Authorization", "Bearer "+c.token)
	res, err := c.transport.RoundTrip(req)
	if err != nil {
		return nil, fmt.Errorf("no answer came from %s: %w", c.origin, err)
	}
	if res.StatusCode == http.StatusOK {
		return res.Body, nil
	}
	defer res.Body.Close()
	var refusal errorBody
	if json.UnmarshalRead(io.LimitReader(res.Body, maxBody), &refusal) != nil || refusal.Error == nil {
		return nil, fmt.Errorf("%s answered with status %d, and not as tollgate does: check the URL", c.origin, res.StatusCode)
	}
	refusal.Error.Status = res.StatusCode
	return nil, refusal.Error
}

// ask posts body, or gets if that is nil.
func ask[T any](ctx context.Context, c *Client, path string, body any) (answer T, err error) {
	text, err := c.open(ctx, path, body)
	if err != nil {
		return answer, err
	}
	defer text.Close()
	if err = json.UnmarshalRead(text, &answer, jsontext.AllowInvalidUTF8(true)); err != nil {
		err = fmt.Errorf("the answer from %s cannot be read: %w", c.origin, err)
	}
	return answer, err
}

// Me returns who the client acts as.
func (c *Client) Me(ctx context.Context) (review.Reviewer, error) {
	me, err := ask[meBody](ctx, c, "/me", nil)
	return me.Reviewer, err
}

// Link returns a sign-in link to a remote gateway's console.
func (c *Client) Link(ctx context.Context) (Link, error) {
	link, err := ask[Link](ctx, c, "/links", struct{}{})
	if u, bad := url.Parse(link.URL); err == nil && (bad != nil || !config.IsSecure(u)) { // it is about to be opened
		return Link{}, fmt.Errorf("%s gave a link that is not to a web page over TLS or on loopback: check url under its [http]", c.origin)
	}
	return link, err
}
