package console

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/pin"
	"github.com/tollgate-mcp/tollgate/host/review"
)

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

// Marks returns the marks in force.
func (c *Client) Marks(ctx context.Context) ([]review.Mark, error) {
	body, err := ask[marksBody](ctx, c, "/marks", nil)
	return body.Marks, err
}

// ClearMark ends a mark.
func (c *Client) ClearMark(ctx context.Context, id, reason string) (review.Mark, error) {
	return ask[review.Mark](ctx, c, "/marks/"+url.PathEscape(id)+"/clear", reasonBody{reason})
}
