package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host"
)

func TestAHandlersContextEndsAfterTheServersTimeout(t *testing.T) {
	waiting := func(name string, why func(context.Context) error) host.Tool {
		return anyArguments(name, func(ctx context.Context, _ *host.Call) (any, error) {
			select {
			case <-ctx.Done():
				return nil, why(ctx)
			case <-time.After(10 * time.Second):
				return "the context never ended", nil
			}
		})
	}
	config := "default = 'allow'\n" + embedding
	gateway, rewrite, err := openWith(t, config, echo, waiting("err", context.Context.Err), waiting("cause", context.Cause))
	must(t, err)
	value(gateway.As("local").Call(t.Context(), "echo", nil)) // so that the timeout is news to a running server
	rewrite(config + "servers.app.timeout = '20ms'\n")
	for _, tool := range []string{"err", "cause"} {
		if r := value(gateway.As("local").Call(t.Context(), tool, nil)); r.Outcome != host.Unknown || !strings.Contains(r.Text(), "`timeout`") {
			t.Errorf("%s gave %s: %s", tool, r.Outcome, r.Text())
		}
	}
}

func TestAHandlerGetsThePreviewThatWasJudged(t *testing.T) {
	previewOf := func(_ context.Context, c *host.Call) (any, error) { return string(c.Preview), nil }
	gateway, _, err := openWith(t, "default = 'allow'\n"+embedding+"servers.app.tools.with.preview = { tool = 'echo', arguments = { n = { from = '/n' } } }\n",
		echo, anyArguments("with", previewOf), anyArguments("without", previewOf))
	must(t, err)
	for tool, want := range map[string]string{"with": `{"content":[{"type":"text","text":"{\"n\":7}"}]}`, "without": ""} {
		if got := value(gateway.As("local").Call(t.Context(), tool, map[string]int{"n": 7})).Text(); got != want {
			t.Errorf("%s got the preview %s", tool, got)
		}
	}
}

func TestAHandlerCanAskWhatTheRulesSayOfAPreview(t *testing.T) {
	ask := anyArguments("ask", func(ctx context.Context, c *host.Call) (any, error) {
		removal := map[string]any{"diff": []any{map[string]string{"op": "remove", "path": "/a", "old": "x"}}}
		if d, err := c.Decide(ctx, "echo", nil, removal); err != nil || d.Verdict != host.Deny || !slices.Equal(d.Uncovered, []string{"destructive"}) {
			t.Errorf("a removal gave %+v, %v", d, err)
		}
		if _, err := c.Decide(ctx, "my_echo", nil, removal); !errors.Is(err, host.ErrUnknownTool) {
			t.Errorf("a listed name gave %v", err)
		}
		return "asked", nil
	})
	gateway, _, err := openWith(t, embedding+`servers.app.prefix = "my"
servers.app.tools.echo.preview = { tool = "ask" }
principals.ana.scopes = []
rules = [
  { tools = ["ask"], decision = "allow" },
  { tools = ["echo"], principals = ["ana"], policy = "std/changes", settings = { input = "/preview/diff", match = "allow" } },
]`, echo, ask)
	must(t, err)
	if got := value(gateway.As("ana").Call(t.Context(), "my_ask", nil)).Text(); got != "asked" {
		t.Error(got)
	}
}

func TestAHandlerCallsForItsPrincipalAsTheConfigNowHasIt(t *testing.T) {
	var kept *host.Caller
	keep := anyArguments("keep", func(_ context.Context, c *host.Call) (any, error) { kept = c.Caller(); return "kept", nil })
	const rules = embedding + `rules = [
  { tools = ["keep"], decision = "allow" },
  { tools = ["echo"], principals = ["group:via:app"], require_scopes = ["echo"], decision = "allow" },
]
`
	gateway, rewrite, err := openWith(t, rules+"principals.ana.scopes = ['echo']", echo, keep)
	must(t, err)
	value(gateway.As("ana").Call(t.Context(), "keep", nil))
	if r := value(kept.Call(t.Context(), "echo", nil)); r.Outcome != host.Executed || r.Permit == nil || kept.Name() != "ana" {
		t.Errorf("the handler's call gave %+v", r)
	}
	if _, err := gateway.As("ana").Call(t.Context(), "echo", nil); !errors.Is(err, host.ErrUnknownTool) {
		t.Errorf("the principal's own call gave %v", err)
	}
	for _, now := range []string{"principals.ana.scopes = []", ""} {
		rewrite(rules + now)
		if r, err := kept.Call(t.Context(), "echo", nil); err == nil {
			t.Errorf("with %q, the handler's call gave %+v", now, r)
		}
	}
}

func TestFilesWrittenJustBeforeTheStartAreNotReloaded(t *testing.T) {
	module := value(os.ReadFile("wasm/testdata/guests.wasm"))
	config := []byte(embedding + "rules = [{ policy = './policy.wasm#prefix', settings = { root = 'notes' } }]\n")
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("policy.wasm", module, 0o600))
	must(t, os.WriteFile("tollgate.toml", config, 0o600))
	gateway := value(host.Open(t.Context(), "tollgate.toml", host.Options{Tools: map[string][]host.Tool{"app": {echo}}}))
	defer gateway.Close()
	value(gateway.As("local").Decide(t.Context(), "echo", nil))
	reloads := func() (n int) {
		for event, err := range value(gateway.Owner()).Events(t.Context()) {
			if value(event, err).Type == "reload" {
				n++
			}
		}
		return n
	}
	if time.Sleep(600 * time.Millisecond); reloads() != 0 {
		t.Fatal("the config was reloaded, and had not changed")
	}
	must(t, os.WriteFile("tollgate.toml", append(config, "# edited\n"...), 0o600))
	for deadline := time.Now().Add(30 * time.Second); reloads() == 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("an edit was not reloaded")
		}
	}
}

func TestAJSONNumberStaysANumberWithAllItsDigits(t *testing.T) {
	type amount struct {
		N json.Number `json:"n"`
	}
	gateway, _, err := openWith(t, "default = 'allow'\n"+embedding, anyArguments("back", host.With(func(_ context.Context, c *host.Call, in amount) (any, error) {
		return []any{c.Arguments, in, in.N}, nil
	})))
	must(t, err)
	const n = "12345678901234567890.10"
	if got := value(gateway.As("local").Call(t.Context(), "back", map[string]any{"n": json.Number(n)})).Text(); got != `[{"n":`+n+`},{"n":`+n+`},`+n+`]` {
		t.Errorf("the handler gave %s", got)
	}
}
