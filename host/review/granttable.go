package review

import (
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
)

func grantPlace(id, scope string, expires int64) []byte {
	return fmt.Appendf(nil, "grant %q %q %d", id, scope, expires)
}

// AddGrant stores g.
func (t Table) AddGrant(g Grant) error {
	scope, expires := t.Key.Blind([]byte(g.Demand.Grant.Scope)), g.Expires.UnixMicro()
	return t.Tx.Exec("INSERT INTO grants (id, scope, expires, sealed) VALUES ($1, $2, $3, $4)",
		g.ID, scope, expires, t.Key.Seal(call.Marshal(g), grantPlace(g.ID, scope, expires)))
}

// DeleteGrant removes a grant.
func (t Table) DeleteGrant(id string) error { return t.Tx.Exec("DELETE FROM grants WHERE id = $1", id) }

// Grants returns the grants that are in force, the next to end first.
func (t Table) Grants(now time.Time) ([]Grant, error) {
	return t.grants("SELECT id, scope, expires, sealed FROM grants WHERE expires > $1 ORDER BY expires", now.UnixMicro())
}

// GrantsFor returns, for each demand of d, the grants that answer it.
func (t Table) GrantsFor(c *call.Call, d call.Decision, now time.Time) ([][]Grant, error) {
	demands := demandsOf(d)
	answers := make([][]Grant, len(demands))
	for i, asked := range demands {
		if asked.Grant == nil {
			break
		}
		grants, err := t.grants("SELECT id, scope, expires, sealed FROM grants WHERE scope = $1 AND expires > $2",
			t.Key.Blind([]byte(scope(c, asked))), now.UnixMicro())
		if err != nil {
			return nil, err
		}
		answers[i] = slices.DeleteFunc(grants, func(g Grant) bool { return !g.Demand.meets(asked) })
	}
	return answers, nil
}

// grants leaves out any that was tampered with.
func (t Table) grants(query string, args ...any) (grants []Grant, err error) {
	for row, err := range t.Tx.Query(query, args...) {
		if err != nil {
			return nil, err
		}
		var g Grant
		plain, err := t.Key.Unseal(row.Bytes(3), grantPlace(row.Text(0), row.Text(1), row.Int(2)))
		if err == nil && json.Unmarshal(plain, &g, lenient) == nil {
			grants = append(grants, g)
		}
	}
	return grants, nil
}
