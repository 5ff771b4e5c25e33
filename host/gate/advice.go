package gate

import (
	"context"
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/policy"
)

// withAdvice asks a decision's providers. The ledger wants that only if it would else permit the call on the word of
// the rules or a grant: not while a request binds it, nor once that is approved, nor in a later round.
func (g *Gate) withAdvice(ctx context.Context, p *passage, d call.Decision) call.Decision {
	if d = p.target.setup.Providers.Advise(ctx, p.call, d, g.log); p.isPreview {
		d = asPreview(d)
	}
	if d.Verdict == call.Deny {
		d.Basis = nil // or a mark that came meanwhile would get the call a second opinion
	}
	return d
}

// tryProviders asks those of the rules in monitor mode, beside a call that they could have stopped.
func (g *Gate) tryProviders(p *passage, trials []call.Consult, admission ledger.Admission) {
	if trials != nil && p.ticket.Advisable(admission) {
		id, c := p.ticket.ID(), p.call
		p.target.setup.Providers.Try(c, trials, g.log, func(advice call.Advice) error { return g.ledger.RecordTrial(id, c, advice) })
	}
}

// WithUnasked adds to the caveat of an explained decision that its providers were not asked, if it has any.
func WithUnasked(caveat string, a policy.Account) string {
	if len(a.Providers) == 0 {
		return caveat
	}
	return strings.TrimPrefix(fmt.Sprintf("%s; a real call is also put to the provider %s, which may hold or deny it", caveat, strings.Join(a.Providers, " and ")), "; ")
}
