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

// The bounds on what one call may put against one limit.
const (
	maxKeyBytes = 1024
	maxItems    = 1000 // of a list that a "*" stands for
)

// weigh works out what a call would add to the rule's counters. Unless that passes the limit, it also casts the vote.
func (v *Vote) weigh(q *call.Question) (exceeded bool) {
	if err := v.count(q.Call); err != nil {
		v.Verdict, v.Code, v.Reason, v.charges = call.Deny, call.CodeUncountable, strings.ReplaceAll(err.Error(), "\n", "; "), nil
		return false
	}
	alone := func(c call.Charge) bool { return c.Amount.Exceeds(c.Max) }
	if v.exceeded = slices.ContainsFunc(v.charges, alone) || slices.Contains(q.Exceeded, v.Rule); !v.exceeded {
		v.Verdict, v.Code = call.Pass, call.CodeWithinLimit
	}
	return v.exceeded
}

// count makes one charge for each budget that a call names.
func (v *Vote) count(c *call.Call) error {
	limit, batch := v.rule.Limit, v.rule.Limit.Batch()
	items, err := expand(c.Input(), batch)
	if err != nil {
		return fmt.Errorf("%s says whose limit applies, and %w", limit.Per, err)
	}
	for _, item := range items {
		amount, amountErr := amountOf(limit, item, strings.TrimPrefix(limit.Sum, batch))
		key, keyErr := keyOf(limit, c.Caller, item, strings.TrimPrefix(limit.Per, batch))
		if err := errors.Join(amountErr, keyErr); err != nil {
			return err
		}
		counter := call.DigestOf([]byte("limit"), []byte(limit.Name), []byte(limit.Sum), []byte(limit.Per), []byte(key))
		if i := slices.IndexFunc(v.charges, func(c call.Charge) bool { return c.Counter == counter }); i >= 0 {
			v.charges[i].Amount = v.charges[i].Amount.Plus(amount)
			continue
		}
		v.charges = append(v.charges, call.Charge{
			Rule: v.Rule, Limit: limit.Name, Counter: counter, Amount: amount, Max: limit.Max, Window: limit.Window, Monitor: v.Monitor,
		})
	}
	return nil
}

// expand returns all that a pointer leads to, where "*" is each item of a list. Its error completes a sentence about the pointer.
func expand(from jsontree.Value, pointer string) ([]jsontree.Value, error) {
	values := []jsontree.Value{from}
	for token := range jsontext.Pointer(pointer).Tokens() {
		var items []jsontree.Value
		for i, value := range values {
			var err error
			if token != "*" {
				if values[i], _, err = value.Lookup([]byte(token)); err != nil {
					return nil, fmt.Errorf("is ambiguous: %w", err)
				}
				continue
			}
			if value.Kind() != jsontree.Array || !value.First().Exists() { // to a server, none may mean all
				return nil, errors.New("leads to no list of items: give a list that is not empty")
			}
			for item := range value.Children() {
				if items = append(items, item); len(items) > maxItems {
					return nil, fmt.Errorf("leads to more than %d items: split the call", maxItems)
				}
			}
		}
		if token == "*" {
			values = items
		}
	}
	return values, nil
}

func amountOf(limit *config.Limit, item jsontree.Value, pointer string) (sum call.Amount, _ error) {
	if limit.Sum == "" {
		return call.One, nil
	}
	values, err := expand(item, pointer)
	if err != nil {
		return sum, fmt.Errorf("%s counts toward a limit, and %w", limit.Sum, err)
	}
	for _, value := range values {
		amount, err := call.ParseAmount(string(value.Raw()))
		if !value.Exists() {
			err = errors.New("is missing")
		}
		if err != nil {
			return sum, fmt.Errorf("%s counts toward a limit, and %w: give a number of zero or more, with no quotes", limit.Sum, err)
		}
		sum = sum.Plus(amount)
	}
	return sum, nil
}

func keyOf(limit *config.Limit, caller *call.Caller, item jsontree.Value, pointer string) (string, error) {
	switch limit.Per {
	case config.PerGateway:
		return "", nil
	case config.PerPrincipal:
		return caller.Principal, nil
	}
	value, err := follow(item, jsontext.Pointer(pointer))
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
