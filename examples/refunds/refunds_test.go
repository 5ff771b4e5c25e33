package refunds_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/tollgate-mcp/tollgate/internal/expect"
	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
	"github.com/tollgate-mcp/tollgate/sdk/sdktest"
)

var forms = []string{"go", "rust", "c", "zig", "assemblyscript", "wasi", "rego"}

const config = `
state = "./state"
review.hold = "0s"

[servers.shop]
command = '%s'
args = ["server", '%s']

[[rules]]
policy = "./%[3]s.wasm"
settings = %[4]s
projection = { plugin = "./%[3]s.wasm", settings = %[4]s }
`

type testCase struct {
	Name, Want, Reason string
	Arguments          any
}

// twin is not in the test file, since it tests the host and not the policy.
var twin = testCase{"a key in another case", "deny", "differs only by case", `{"amount":20,"Amount":9999,"currency":"EUR"}`}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "server" {
		mcptest.Serve(os.Args[2])
		return
	}
	m.Run()
}

func TestEveryForm(t *testing.T) {
	testenv.Need(t, "sh")
	sdktest.DependOn(".")
	binary := sdktest.Tollgate(t, "../..")
	text, err := os.ReadFile("refunds_test.toml")
	check(t, err)
	var file struct{ Cases []testCase }
	check(t, toml.Unmarshal(text, &file))
	_, settings, _ := strings.Cut(string(text), "\nsettings = ")
	settings, _, _ = strings.Cut(settings, "\n")
	self, err := os.Executable()
	check(t, err)

	for _, form := range forms {
		t.Run(form, func(t *testing.T) {
			sdktest.Need(t, form)
			t.Parallel()
			dir, home := t.TempDir(), sdktest.Home(t)
			tollgate := func(args ...string) *exec.Cmd {
				cmd := exec.Command(binary, args...)
				cmd.Env, cmd.Stderr = append(home, "TOLLGATE_CONFIG="+filepath.Join(dir, "tollgate.toml")), t.Output()
				return cmd
			}
			sdktest.Run(t, ".", "sh", "build.sh", form, dir)
			report, err := tollgate("test", "--policy", filepath.Join(dir, form+".wasm"), "refunds_test.toml").Output()
			if err != nil || !strings.Contains(string(report), fmt.Sprint(len(file.Cases), " cases passed")) {
				t.Fatalf("%v\n%s", err, report)
			}

			shop := mcptest.NewServer(t, mcptest.Script{Tools: mcptest.Tools("refund")})
			check(t, os.WriteFile(filepath.Join(dir, "tollgate.toml"), fmt.Appendf(nil, config, self, shop.Script, form, settings), 0o600))
			serve(t, tollgate("serve"), shop, append([]testCase{twin}, file.Cases...))

			log, err := tollgate("audit", "log", "--json").Output()
			if err != nil || !strings.Contains(string(log), "500.000000000000001") || strings.Contains(string(log), "Call me") {
				t.Errorf("the log must hold exact amounts and no note: %v\n%s", err, log)
			}
		})
	}
}

// serve sends each case through a gateway. A call must reach the shop if and only if it is allowed.
func serve(t *testing.T, gateway *exec.Cmd, shop *mcptest.Server, cases []testCase) {
	t.Helper()
	requests, err := gateway.StdinPipe()
	check(t, err)
	answers, its, err := os.Pipe() // exec's own would be closed under the client
	check(t, err)
	t.Cleanup(func() { answers.Close() })
	gateway.Stdout = its
	check(t, gateway.Start())
	its.Close()
	defer func() {
		requests.Close()
		check(t, gateway.Wait())
	}()
	client := mcptest.NewClient(t, requests, answers)
	client.Initialize()
	for _, c := range cases {
		arguments, isText := c.Arguments.(string)
		if !isText {
			table, err := json.Marshal(c.Arguments)
			check(t, err)
			arguments = string(table)
		}
		before := len(shop.Calls())
		answer := client.Call("refund", arguments)
		got := answer.Decision("verdict")
		if len(shop.Calls()) > before {
			got += "allow"
		}
		if got != c.Want || !strings.Contains(answer.Decision("reason"), c.Reason) {
			t.Errorf("%s: got %q, want %s: %s", c.Name, got, c.Want, answer)
		}
	}
}

var check = expect.NoError
