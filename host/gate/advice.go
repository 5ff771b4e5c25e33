package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// enter takes a decision to the ledger. Its providers are asked only if the ledger would else permit the call on the
// word of the rules or a grant: not while a request binds it, nor once that is approved, nor in a later round.
func (g *Gate) enter(ctx context.Context, target *known, c *call.Call, ticket *ledger.Ticket, d call.Decision) (ledger.Admission, error) {
	admission, err := g.ledger.Admit(ctx, ticket, d)
	if admission.State == ledger.NeedsAdvice {
		advised := target.setup.Providers.Advise(ctx, c, d, g.log)
		if d.Code == call.CodePreview {
			advised = withoutReview(advised)
		}
		admission, err = g.ledger.Admit(ctx, ticket, advised)
	}
	if d.Trials != nil && ticket.Advisable(admission) {
		id := ticket.ID()
		target.setup.Providers.Try(c, d.Trials, g.log, func(advice call.Advice) error { return g.ledger.RecordTrial(id, c, advice) })
	}
	return admission, err
}

// WithUnasked adds to the caveat of an explained decision that its providers were not asked, if it has any.
func WithUnasked(caveat string, a policy.Account) string {
	if len(a.Providers) == 0 {
		return caveat
	}
	return strings.TrimPrefix(fmt.Sprintf("%s; a real call is also put to the provider %s, which may hold or deny it", caveat, strings.Join(a.Providers, " and ")), "; ")
}
