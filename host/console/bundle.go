package console

import (
	"net/http"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/epoch"
)

// An Extent says how much of an epoch its bundle has.
type Extent struct {
	Sealed bool `json:"sealed"`
	// Pruned says that its first events are no longer in the log.
	Pruned bool `json:"pruned"`
}

func (c *Console) epochExtent(v *visit) (any, error) {
	s, err := c.ledger.Span(v.Context(), epoch.Epoch, v.FormValue("id"))
	if err != nil {
		return nil, err
	}
	whole, err := c.ledger.HasStartOf(v.Context(), s)
	return Extent{Sealed: s.State != epoch.Active, Pruned: !whole}, err
}

func (c *Console) epochBundle(v *visit) (any, error) {
	s, err := c.ledger.Span(v.Context(), epoch.Epoch, v.FormValue("id"))
	if err != nil {
		return nil, err
	}
	v.w.Header().Set("Content-Type", "application/jsonl")
	out := &download{w: v.w}
	if err = c.ledger.Bundle(v.Context(), out, audit.Filter{Epoch: s.ID}); err != nil && out.begun {
		c.log.Error("a bundle was cut short", "cause", err)
		panic(http.ErrAbortHandler) // so that the client does not take a part for the whole
	}
	return nil, err
}

// A download is an answer of any length, each part of which must be read in time.
type download struct {
	w     http.ResponseWriter
	begun bool
}

func (d *download) Write(part []byte) (int, error) {
	d.begun = true
	allowWrite(d.w)
	defer AllowWait(d.w)
	return d.w.Write(part)
}
