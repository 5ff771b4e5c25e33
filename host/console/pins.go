package console

import (
	"net/http"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/pin"
)

type changesBody struct {
	Changes []*pin.Change `json:"changes"`
}

func (c *Console) listChanges(v *visit) (any, error) {
	changes, err := c.ledger.Changes(v.Context())
	return changesBody{changes}, err
}

type acceptBody struct {
	IDs    []string `json:"ids"`
	Reason string   `json:"reason"`
}

// An Acceptance holds the changes that were accepted, and the ids of the requests that waited for nothing else.
type Acceptance struct {
	Accepted []*pin.Change `json:"accepted"`
	Approved []string      `json:"approved"`
}

func (c *Console) acceptChanges(v *visit, body acceptBody) (any, error) {
	changes, err := c.ledger.Changes(v.Context())
	if err != nil {
		return nil, err
	}
	slices.Sort(body.IDs)
	ids := slices.Compact(body.IDs)
	changes = slices.DeleteFunc(changes, func(p *pin.Change) bool { _, named := slices.BinarySearch(ids, p.ID); return !named })
	switch {
	case len(ids) == 0:
		return nil, errorf(http.StatusBadRequest, "no change is named: give the id of each that you have read")
	case len(changes) < len(ids):
		return nil, errorf(http.StatusConflict, "not all of these changes are waiting, so none was accepted: list them again")
	}
	approved, err := c.ledger.Accept(v.Context(), changes, v.who, body.Reason)
	return Acceptance{changes, approved}, err
}
