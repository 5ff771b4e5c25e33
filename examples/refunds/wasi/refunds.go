// The refunds policy as a plain WASI command: the input is on stdin, and the answer goes to stdout.
package main

import (
	"encoding/json"
	"log"
	"math/big"
	"os"
	"slices"
)

var names = []string{"order", "amount", "currency"}

type input struct {
	Arguments map[string]json.RawMessage // a struct would match names in any case
	Settings  struct {
		Limit, Cap json.RawMessage
		Role       string
		Currencies []string
	}
}

type answer struct {
	Verdict    string                     `json:"verdict"`
	Reason     string                     `json:"reason,omitempty"`
	Role       string                     `json:"role,omitempty"`
	Projection map[string]json.RawMessage `json:"projection"`
}

func main() {
	var in input
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		log.Fatal(err)
	}
	out := decide(in)
	out.Projection = map[string]json.RawMessage{}
	for _, name := range names {
		if value, ok := in.Arguments[name]; ok {
			out.Projection[name] = value
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(out); err != nil {
		log.Fatal(err)
	}
}

func decide(in input) answer {
	amount, limit, top := exact(in.Arguments["amount"]), exact(in.Settings.Limit), exact(in.Settings.Cap)
	var currency string
	switch {
	case limit == nil || top == nil || in.Settings.Role == "" || in.Settings.Currencies == nil:
		return answer{Verdict: "deny", Reason: "set limit and cap to numbers, role to a string and currencies to a list"}
	case amount == nil || amount.Sign() <= 0:
		return answer{Verdict: "deny", Reason: "amount must be a number above 0"}
	case json.Unmarshal(in.Arguments["currency"], &currency) != nil || !slices.Contains(in.Settings.Currencies, currency):
		return answer{Verdict: "deny", Reason: "currency is not on the list"}
	case amount.Cmp(top) > 0:
		return answer{Verdict: "deny", Reason: "amount is over the cap"}
	case amount.Cmp(limit) > 0:
		return answer{Verdict: "review", Reason: "amount is over the limit", Role: in.Settings.Role}
	}
	return answer{Verdict: "allow"}
}

// exact returns a JSON number, and nil for any other value.
func exact(value json.RawMessage) *big.Rat {
	number, _ := new(big.Rat).SetString(string(value))
	return number
}
