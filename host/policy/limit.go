package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const maxKeyBytes = 1024

// weigh works out what a call would add to the rule's counter. Unless that passes the limit, it also casts the vote.
func (v *Vote) weigh(q *call.Question) (exceeded bool) {
	limit := v.rule.Limit
	amount, amountErr := amountOf(limit, q.Call)
	key, keyErr := keyOf(limit, q.Call)
	if err := errors.Join(amountErr, keyErr); err != nil {
		v.Verdict, v.Code, v.Reason = call.Deny, call.CodeUncountable, strings.ReplaceAll(err.Error(), "\n", "; ")
		return false
	}
	v.charge = &call.Charge{
		Rule: v.Rule, Amount: amount, Max: limit.Max, Window: limit.Window, Monitor: v.Monitor,
		Counter: call.DigestOf([]byte("limit"), []byte(limit.Name), []byte(limit.Sum), []byte(limit.Per), []byte(key)),
	}
	if v.exceeded = amount.Exceeds(limit.Max) || slices.Contains(q.Exceeded, v.Rule); !v.exceeded {
		v.Verdict, v.Code = call.Pass, call.CodeWithinLimit
	}
	return v.exceeded
}

func amountOf(limit *config.Limit, c *call.Call) (call.Amount, error) {
	if limit.Sum == "" {
		return call.One, nil
	}
	var amount call.Amount
	value, err := follow(c.Input(), jsontext.Pointer(limit.Sum))
	switch {
	case err != nil:
		return amount, err
	case !value.Exists():
		err = errors.New("is missing")
	case value.Kind() != jsontree.Number:
		err = errors.New("is not a number")
	default:
		amount, err = call.ParseAmount(string(value.Raw()))
	}
	if err != nil {
		return amount, fmt.Errorf("%s counts toward a limit, and %w: give a number of zero or more, with no quotes", limit.Sum, err)
	}
	return amount, nil
}

func keyOf(limit *config.Limit, c *call.Call) (string, error) {
	switch limit.Per {
	case config.PerGateway:
		return "", nil
	case config.PerPrincipal:
		return c.Caller.Principal, nil
	}
	value, err := follow(c.Input(), jsontext.Pointer(limit.Per))
	if err != nil {
		return "", err
	}
	if kind := value.Kind(); (kind == jsontree.String || kind == jsontree.Number) && len(value.Text()) <= maxKeyBytes {
		if key := oneSpelling(string(value.Text())); key != "" {
			return key, nil
		}
	}
	return "", fmt.Errorf("%s says whose limit applies, and is missing or unfit: give a number, or a string that is not blank, of at most %d bytes", limit.Per, maxKeyBytes)
}

// oneSpelling is the same for keys that a server may take for the same. To join two budgets is safe, and to split one is not.
func oneSpelling(key string) string {
	key = strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.White_Space, unicode.Cc, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, norm.NFKD.String(key))
	if number, ok := call.ParseDecimal(key); ok {
		return fmt.Sprint(number)
	}
	return norm.NFKD.String(jsontree.Fold(key))
}

// basisOf returns what the ledger must find true of earlier calls for these votes to stand, or nil if nothing.
func (p *Plan) basisOf(q *call.Question, votes []Vote) (basis *call.Basis) {
	if p.readsMarks {
		basis = &call.Basis{ReadsMarks: true, Past: call.Past{Marks: q.Marks}}
	}
	for i := range votes {
		vote := &votes[i]
		if vote.charge == nil {
			continue
		}
		if basis == nil {
			basis = new(call.Basis)
		}
		if basis.Charges = append(basis.Charges, *vote.charge); vote.exceeded {
			basis.Exceeded = append(basis.Exceeded, vote.Rule)
		}
	}
	return basis
}
