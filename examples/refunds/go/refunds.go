// The refunds policy, with the Go SDK.
package main

import tollgate "github.com/tollgate-mcp/tollgate/sdk/go"

var (
	zero       = tollgate.MustDecimal("0")
	limit, top tollgate.Decimal
	role       string
	currencies = map[string]bool{}
)

//go:wasmexport init
func Init() tollgate.Status {
	var hasLimit, hasCap, hasRole bool
	limit, hasLimit = tollgate.Setting("/limit").Decimal()
	top, hasCap = tollgate.Setting("/cap").Decimal()
	role, hasRole = tollgate.Setting("/role").Text()
	list := tollgate.Setting("/currencies")
	if !hasLimit || !hasCap || !hasRole || list.Kind() != tollgate.Array {
		return tollgate.Fail("set limit and cap to numbers, role to a string and currencies to a list")
	}
	for item := range list.Items() {
		if currency, ok := item.Text(); ok {
			currencies[currency] = true
		}
	}
	return tollgate.OK
}

//go:wasmexport decide
func Decide() tollgate.Verdict {
	amount, isNumber := tollgate.Arg("/amount").Decimal()
	currency, isText := tollgate.Arg("/currency").Text()
	switch {
	case !isNumber || amount.Compare(zero) <= 0:
		return tollgate.Deny.Because("amount must be a number above 0")
	case !isText || !currencies[currency]:
		return tollgate.Deny.Because("currency is not on the list")
	case amount.Compare(top) > 0:
		return tollgate.Deny.Because("amount is over the cap")
	case amount.Compare(limit) > 0:
		tollgate.SetRole(role)
		return tollgate.Review.Because("amount is over the limit")
	}
	return tollgate.Allow
}

//go:wasmexport project
func Project() tollgate.Status {
	for _, pointer := range []string{"/order", "/amount", "/currency"} {
		tollgate.Arg(pointer).Keep()
	}
	return tollgate.OK
}

func main() {}
