package console

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/pin"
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

func (c *Client) request(ctx context.Context, id, verb string, body any) (review.Request, error) {
	if strings.Trim(id, "./") == "" { // which would name another path
		return review.Request{}, errorf(http.StatusNotFound, "%v as %q: `tollgate pending` lists those that wait", review.ErrNotFound, id)
	}
	r, err := ask[requestBody](ctx, c, "/requests/"+url.PathEscape(id)+verb, body)
	if r.ArgumentsText != "" {
		r.Arguments = jsontext.Value(r.ArgumentsText)
	}
	return r.Request, err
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

// Pending returns the requests that wait for a person, oldest first, without their arguments and previews.
func (c *Client) Pending(ctx context.Context) (all []review.Request, err error) {
	for before := ""; ; before = fmt.Sprint(all[len(all)-1].Number) {
		page, err := ask[map[string][]review.Request](ctx, c, fmt.Sprintf("/requests?state=pending&limit=%d&before=%s", maxPage, before), nil)
		if all = append(all, page["requests"]...); err != nil || len(page["requests"]) < maxPage {
			slices.Reverse(all)
			return all, err
		}
	}
}

// Request returns all of the request whose id is or begins with id.
func (c *Client) Request(ctx context.Context, id string) (review.Request, error) {
	return c.request(ctx, id, "", nil)
}

// Approve adds an approval, for this call alone or as a grant. The request is still pending if it needs more.
func (c *Client) Approve(ctx context.Context, id, reason string, grant bool) (review.Request, error) {
	return c.request(ctx, id, "/approve", approvalBody{Reason: reason, Grant: grant})
}

// Reject rejects a request.
func (c *Client) Reject(ctx context.Context, id, reason string) (review.Request, error) {
	return c.request(ctx, id, "/reject", reasonBody{reason})
}

// Revoke takes back an approval that has not been used.
func (c *Client) Revoke(ctx context.Context, id, reason string) (review.Request, error) {
	return c.request(ctx, id, "/revoke", reasonBody{reason})
}

// Reconcile records what became of a call whose outcome was unknown.
func (c *Client) Reconcile(ctx context.Context, id string, outcome call.Outcome, reason string) (review.Request, error) {
	return c.request(ctx, id, "/reconcile", reconciliationBody{reason, outcome})
}

// Grants returns the grants in force.
func (c *Client) Grants(ctx context.Context) ([]review.Grant, error) {
	body, err := ask[map[string][]review.Grant](ctx, c, "/grants", nil)
	return body["grants"], err
}

// RevokeGrant ends a grant.
func (c *Client) RevokeGrant(ctx context.Context, id, reason string) (review.Grant, error) {
	return ask[review.Grant](ctx, c, "/grants/"+url.PathEscape(id)+"/revoke", reasonBody{reason})
}

// Changes returns the changed definitions that nobody has accepted.
func (c *Client) Changes(ctx context.Context) ([]*pin.Change, error) {
	body, err := ask[changesBody](ctx, c, "/pins", nil)
	return body.Changes, err
}

// Accept accepts all of the given changes, or none.
func (c *Client) Accept(ctx context.Context, changes []*pin.Change, reason string) (Acceptance, error) {
	body := acceptBody{Reason: reason}
	for _, change := range changes {
		body.IDs = append(body.IDs, change.ID)
	}
	return ask[Acceptance](ctx, c, "/pins/accept", body)
}

// Watch calls changed at once, and whenever a request may have changed. It returns why it stopped.
func (c *Client) Watch(ctx context.Context, changed func()) error {
	stream, err := c.open(ctx, "/events", nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		if lines.Text() == "event: change" {
			changed()
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.New("the gateway stopped telling of changes: it has shut down, or the reviewer's token is no longer good")
}
