package host_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/tollgate-mcp/tollgate/host"
)

const shopConfig = `
state = "./state"
review.hold = "0s"
servers.shop.embedded = true
rules = [{ name = "refunds need a person", tools = ["refund"], decision = "review" }]
`

var refund = host.Tool{
	Name:        "refund",
	InputSchema: `{"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}`,
	Run: host.With(func(_ context.Context, c *host.Call, in struct {
		Amount int `json:"amount"`
	}) (any, error) {
		return fmt.Sprintf("refunded %d for %s", in.Amount, c.Principal), nil
	}),
}

// openShop opens a gateway for the refund tool in a scratch folder.
func openShop(config string) (gateway *host.Gateway, done func()) {
	dir := value(os.MkdirTemp("", "shop"))
	path := filepath.Join(dir, "tollgate.toml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		log.Fatal(err)
	}
	gateway = value(host.Open(context.Background(), path, host.Options{Tools: map[string][]host.Tool{"shop": {refund}}}))
	return gateway, func() {
		gateway.Close()
		os.RemoveAll(dir)
	}
}

func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A call is held, a person approves it, and it runs.
func Example() {
	ctx := context.Background()
	token, sum := host.NewToken()
	gateway, done := openShop(shopConfig + fmt.Sprintf("reviewers.ana.token_sha256 = %q", sum))
	defer done()

	agent := gateway.As("local")
	held := value(agent.Call(ctx, "refund", map[string]int{"amount": 500}))
	fmt.Println(held.Verdict, "-", held.Rule)

	ana := value(gateway.Reviewer(ctx, token))
	request := value(ana.Request(ctx, held.ID))
	fmt.Println(request.Tool, string(request.Arguments))
	value(ana.Approve(ctx, request.ID, "the parcel was lost"))

	fmt.Println(value(agent.Resume(ctx, held.ID)).Text())
	// Output:
	// review - refunds need a person
	// refund {"amount":500}
	// refunded 500 for local
}

func ExampleCaller_Decide() {
	gateway, done := openShop(shopConfig)
	defer done()
	for _, amount := range []any{5, "five"} {
		decision := value(gateway.As("local").Decide(context.Background(), "refund", map[string]any{"amount": amount}))
		fmt.Println(decision.Verdict, decision.Code)
	}
	// Output:
	// review rule
	// deny invalid_arguments
}

func ExampleReviewer_Reject() {
	ctx := context.Background()
	gateway, done := openShop(shopConfig)
	defer done()
	held := value(gateway.As("local").Call(ctx, "refund", map[string]int{"amount": 500}))

	owner := value(gateway.Owner())
	for _, request := range value(owner.Pending(ctx)) {
		value(owner.Reject(ctx, request.ID, "not this month"))
	}
	result := value(gateway.As("local").Resume(ctx, held.ID))
	fmt.Println(result.Verdict, "-", result.Reason)
	// Output: deny - a reviewer rejected this call: not this month
}

func ExampleForCallers() {
	token, sum := host.NewToken()
	gateway, done := openShop(shopConfig + fmt.Sprintf("principals.till.token_sha256 = %q", sum))
	defer done()
	whoami := host.ForCallers("GET /whoami", func(w http.ResponseWriter, _ *http.Request, c *host.Caller) { fmt.Fprint(w, c.Name()) })

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	ask := func(url string) {
		defer stop()
		req := value(http.NewRequest("GET", strings.TrimSuffix(url, "/mcp")+"/whoami", nil))
		req.Header.Set("Authorization", "Bearer "+token)
		response := value(http.DefaultClient.Do(req))
		defer response.Body.Close()
		fmt.Println(string(value(io.ReadAll(response.Body))))
	}
	if err := gateway.ListenAndServe(ctx, "0", func(url string) { go ask(url) }, whoami); err != nil {
		fmt.Println(err)
	}
	// Output: till
}
