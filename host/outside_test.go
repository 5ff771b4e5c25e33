package host_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func TestTheManualsProgramGatesItsToolFromAFreshModule(t *testing.T) {
	page := string(value(os.ReadFile("../docs/go-api.md")))
	program := regexp.MustCompile("(?s)```go\r?\n(.*?)```").FindStringSubmatch(page)[1]
	if lines := strings.Count(program, "\n"); lines >= 30 {
		t.Errorf("the program has %d lines", lines)
	}
	const module = "github.com/tollgate-mcp/tollgate"
	dir := t.TempDir()
	for name, text := range map[string]string{
		"main.go":       program,
		"tollgate.toml": "state = './state'\nreview.hold = '0s'\n" + regexp.MustCompile("(?s)```toml\r?\n(.*?)```").FindStringSubmatch(page)[1],
		"go.mod":        fmt.Sprintf("module shop\ngo 1.26.0\nrequire %s v0.0.0\nreplace %[1]s => %q\n", module, value(filepath.Abs(".."))),
		"go.sum":        string(value(os.ReadFile("../go.sum"))), // in place of the checksum database
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	// The module resolves as the manual has it. It is built in a workspace, where -trimpath does not compile the checkout again.
	for _, arguments := range [][]string{{"list", "-mod=mod", "-deps"}, {"work", "init", ".", value(filepath.Abs(".."))}, {"build", "-o", "shop.exe"}} {
		command := exec.Command("go", arguments...)
		command.Dir, command.Env = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("go %s: %v\n%s", arguments[0], err, output)
		}
	}

	shop := exec.Command(filepath.Join(dir, "shop.exe"), filepath.Join(dir, "tollgate.toml"))
	shop.Env = append(os.Environ(), "XDG_CACHE_HOME="+t.TempDir())
	session := value(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: shop}, nil))
	defer session.Close()
	for amount, want := range map[any]string{5: `refunded {"amount":5}`, 500: "This call is pending", "5": "This call did not run"} {
		result := value(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "refund", Arguments: map[string]any{"amount": amount}}))
		if text := result.Content[0].(*mcp.TextContent).Text; !strings.HasPrefix(text, want) {
			t.Errorf("a refund of %#v gave %s", amount, text)
		}
	}
}
