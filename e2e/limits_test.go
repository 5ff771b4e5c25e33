package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// limited allows all calls, and has one limit on them. A held call is answered at once.
func limited(decision, limit string) string {
	return fmt.Sprintf("default = 'allow'\nreview.hold = '0s'\nrules = [{ name = 'budget', decision = '%s', limit = { %s } }]\n", decision, limit)
}

const refundsADay = "sum = '/amount', max = 500, window = '24h', per = '/customer'"

func refund(customer, amount string) string {
	return fmt.Sprintf(`{"customer":%s,"amount":%s}`, customer, amount)
}

func TestSixtyFourCallersInFourProcessesNeverPassALimit(t *testing.T) {
	const callers, races = 64, 40
	s, processes := newSite(t), racers()
	up := s.server("up", script{Tools: tools("count", "sum")})
	s.configure(`default = 'allow'
		rules = [
			{ name = 'count', tools = ['count'], decision = 'deny', limit = { max = 21, window = '1h', per = '/customer' } },
			{ name = 'sum', tools = ['sum'], decision = 'deny', limit = { sum = '/amount', max = 2.1, window = '1h', per = '/customer' } },
		]`)
	var gateways []*gateway
	for range processes {
		gateways = append(gateways, s.serve())
	}
	for race := range races {
		var calls []mcptest.Pending
		for i := range callers {
			calls = append(calls, gateways[i%processes].BeginCall([]string{"count", "sum"}[race%2], refund(fmt.Sprint(race), "0.1")))
		}
		var passed int
		for _, call := range calls {
			if answer := call.Wait(); answer.Decision("verdict") != "" {
				denied(t, answer, "over_limit")
			} else {
				passed++
			}
		}
		equal(t, fmt.Sprint("calls let through in race ", race), passed, 21)
	}
	equal(t, "calls that reached the server", len(up.Calls()), 21*races)
	s.run("audit", "verify")
}

func TestG12ManySmallReadsAddUp(t *testing.T) {
	g, up := simple(t, limited("review", "max = 10, window = '1h'"))
	for i := range 10 {
		ran(t, g.Call("echo", fmt.Sprintf(`{"repository":"r%d"}`, i)))
	}
	wide := g.Call("echo", `{"repository":"*"}`)
	id := held(t, wide)
	equal(t, "the code", wide.Decision("code"), "over_limit")
	contains(t, g.run("pending"), "10 calls per principal within 1h")
	equal(t, "calls", len(up.Calls()), 10)
	g.run("approve", id)
	ran(t, g.resume(id))
}

func TestALimitAddsUpExactlyAndForEachCustomer(t *testing.T) {
	g, up := simple(t, limited("deny", refundsADay))
	denied(t, g.Call("echo", refund(`"ann-private"`, "500.01")), "over_limit")
	for _, amount := range []string{"499.7", "1e-1", "0.20", "0", "-0"} {
		ran(t, g.Call("echo", refund(`"ann-private"`, amount)))
	}
	const least = "1e-30"
	for _, spelling := range []string{`"ann-private"`, `"\u0061nn-private"`, `"ANN-Private"`, `" ann-private\n"`, `"an\u200bn-private"`, `"ａｎｎ-private"`} {
		denied(t, g.Call("echo", refund(spelling, least)), "over_limit")
	}
	ran(t, g.Call("echo", refund("42", "500")))
	for _, spelling := range []string{`"42"`, "42.0", "4.2e1", `"042"`, `"+42"`} {
		denied(t, g.Call("echo", refund(spelling, least)), "over_limit")
	}
	for arguments, want := range map[string]string{
		`{"customer":1}`: "is missing", refund("1", "-1"): "is negative", refund("1", `"5"`): "is not a number", refund("1", "null"): "is not a number",
		refund("1", "[5]"): "is not a number", refund("1", "1e999999999"): "30 digits", refund("1", "1e-31"): "30 digits",
		`{"amount":1}`: "whose limit", refund(`" "`, "1"): "whose limit", refund("null", "1"): "whose limit", refund(`["a"]`, "1"): "whose limit",
		`{"customer":1,"amount":1,"Amount":900}`: "case", `{"customer":1,"CUSTOMER":42,"amount":1}`: "case",
	} {
		answer := g.Call("echo", arguments)
		denied(t, answer, "uncountable")
		contains(t, answer.Text(), want)
	}
	equal(t, "calls", len(up.Calls()), 6)
	g.stop()
	lacks(t, strings.ToLower(g.read("state/tollgate.db")), "ann-private", "499.7")
}

func TestABatchIsChargedItemByItem(t *testing.T) {
	batch := func(items ...string) string { return `{"refunds":[` + strings.Join(items, ",") + `]}` }
	g, up := simple(t, limited("deny", "sum = '/refunds/*/amount', max = 500, window = '24h', per = '/refunds/*/customer'"))
	denied(t, g.Call("echo", batch(refund("1", "300"), refund(`"01"`, "201"))), "over_limit")
	ran(t, g.Call("echo", batch(refund("1", "300"), refund("2", "500"), refund("1", "100"))))
	denied(t, g.Call("echo", batch(refund("3", "500"), refund("1", "101"), refund("2", "1"))), "over_limit")
	ran(t, g.Call("echo", batch(refund("3", "500"), refund("1", "100"))))
	for arguments, want := range map[string]string{
		batch(): "no list", `{"refunds":{"a":` + refund("4", "1") + `}}`: "no list", batch(refund("4", "9"), refund("4", "-9")): "is negative",
		batch(refund("4", "1"), `{"amount":1}`): "whose limit", batch(slices.Repeat([]string{refund("4", "0")}, 1001)...): "split the call",
	} {
		answer := g.Call("echo", arguments)
		denied(t, answer, "uncountable")
		contains(t, answer.Text(), want)
	}

	g.reconfigure(limited("deny", "sum = '/refunds/*/amount', max = 5, window = '24h'"), 1)
	ran(t, g.Call("echo", batch(refund("1", "2"), refund("2", "2"))))
	denied(t, g.Call("echo", batch(refund("3", "1"), refund("4", "1"))), "over_limit")
	equal(t, "calls", len(up.Calls()), 3)
}

func TestACallIsChargedOnceWhateverBecomesOfIt(t *testing.T) {
	g, up := simple(t, limited("review", refundsADay))
	noticed(t, g.Call("echo", with(refund("1", "400"), "steps", `[{"exit":1}]`)), "outcome", "unknown_outcome")
	over := refund("1", "150")
	id := held(t, g.Call("echo", over))
	held(t, g.Call("echo", over))
	held(t, g.resume(id))
	g.run("approve", id)
	for range 3 {
		ran(t, g.resume(id))
	}
	equal(t, "calls", len(up.Calls()), 2)

	// The count goes on under another number, and shows that 550 were charged.
	g.reconfigure(limited("deny", strings.NewReplacer("500", "600", "24h", "48h").Replace(refundsADay)), 1)
	denied(t, g.Call("echo", refund("1", "50.01")), "over_limit")
	ran(t, g.Call("echo", refund("1", "50")))
}

func TestALongerWindowHoldsWithNoNewCharge(t *testing.T) {
	g, _ := simple(t, limited("deny", "max = 1, window = '1h'"))
	ran(t, g.Call("echo", "{}"))
	g.reconfigure(limited("deny", "max = 1, window = '3h'"), 1)
	check(t, g.database().Exec("UPDATE counters SET expires = expires - 2 * 3600000000")) // as if two hours had passed
	denied(t, g.Call("echo", "{}"), "over_limit")
}

func TestLaterRoundsAreNotCharged(t *testing.T) {
	b := newBridge(t, modern, fullScript(modern), limited("deny", "max = 2, window = '1h'"))
	arguments := do(step{Ask: "elicitation/create", Params: `{"message":"sure?","requestedSchema":{"type":"object","properties":{}}}`})
	for range 2 {
		_, answer := b.question(b.BeginCall("echo", arguments), arguments, "elicitation/create")
		ran(t, answer(`{"action":"decline"}`).Wait())
	}
	denied(t, b.Call("echo", "{}"), "over_limit")
}

func TestRESTDecidesByTheRealCountAndChargesNothing(t *testing.T) {
	g, up, ana, bot := withAPI(t, limited("deny", "max = 1, window = '1h'"))
	const echo = `{"tool":"echo"}`
	for range 2 {
		equal(t, "the verdict", bot.post(200, "/decide", echo).Get("/verdict"), "allow")
	}
	keyed := bot.with("Idempotency-Key", "the-one-call")
	equal(t, "a retry", keyed.post(200, "/call", echo).String(), keyed.post(200, "/call", echo).String())
	equal(t, "the code", bot.post(200, "/decide", echo).Get("/code"), "over_limit")
	bot.post(403, "/call", echo)
	equal(t, "calls", len(up.Calls()), 1)
	ran(t, g.serve().Call("echo", "{}")) // another principal has its own budget
	equal(t, "the rule's limit", ana.get(200, "/rules").Get("/rules/0/limit"), "1 call per principal within 1h")
	equal(t, "supposing", ana.post(200, "/explain", `{"server":"up","tool":"echo","exceeded":["budget"]}`).Get("/code"), "over_limit")
	ana.refused(400, "bad_request", "/explain", `{"server":"up","tool":"echo","exceeded":["other"]}`)
}

func TestAMonitoredLimitOnlyTells(t *testing.T) {
	g, _ := simple(t, strings.Replace(limited("deny", refundsADay), "decision", "mode = 'monitor', decision", 1))
	for _, arguments := range []string{refund("1", "500"), refund("1", "1"), "{}"} {
		ran(t, g.Call("echo", arguments))
	}
	equal(t, "votes", pluck(g.events("decision"), "/monitored/0/code"), []string{"within_limit", "over_limit", "uncountable"})
}
