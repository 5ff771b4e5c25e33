package tollgate_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/harness/vectors"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

func TestVectors(t *testing.T) {
	failures, err := vectors.Run(t.Context(), build(t, "./conformance"))
	if err != nil {
		t.Fatal(err)
	}
	for _, failure := range failures {
		t.Error(failure)
	}
}

func TestGuest(t *testing.T) {
	module := loadGuest(t)
	text := func(n int) string { return `{"text":"` + strings.Repeat("a", n-len("end")) + `end"}` }
	for _, c := range []struct{ entry, at, arguments, want string }{
		{"each", "/a/*/b", `{"a":[{"b":1},{},{"b":"x"}]}`, "4:1 5:x"},
		{"each", "/a/*/*", `{"a":[[1,"stop",2],[3]]}`, "4:1 5:stop"},
		{"each", "/a/*", `{"a":[]}`, ""},
		{"each", "/a/*", `{}`, ""},
		{"each", "/a/*", `{"a":"x"}`, "-1:"},
		{"each", "/a/*", `{"a":{"*":1}}`, "-1:"},
		{"each", "/a/*/b", `{"a":[null,[],{"b":null}]}`, "-1: -1: 1:"},
		{"each", "/a/1", `{"a":[5,6]}`, "4:6"},
		{"each", "/a/2", `{"a":[5,6]}`, ""},
		{"each", "/a/01", `{"a":[5,6]}`, "-1:"},
		{"each", "/a~1b//*c", `{"a/b":{"":{"*c":true}}}`, "3:"},
		{"each", "", `{"a":1}`, `7:{"a":1}`},

		{"reads", "", `{}`, ""},
		{"reads", "", `{"v":null}`, ".=-1"},
		{"reads", "", `{"v":""}`, "text= len=0 .=-1"},
		{"reads", "", `{"v":"12"}`, "text=12 len=2 .=-1"},
		{"reads", "", `{"v":false}`, "bool=false .=-1"},
		{"reads", "", `{"v":1.20e1}`, "decimal=1.20e1 int=12 .=-1"},
		{"reads", "", `{"v":1.5}`, "decimal=1.5 .=-1"},
		{"reads", "", `{"v":[[1,2]]}`, "len=1 .=-1"},
		{"reads", "", `{"v":{"a":1,"":"x"}}`, "len=2 .a=4 .=5"},

		{"large", "", text(100_000), "100000 grew=false collected=false"},
		{"large", "", text(1 << 20), "1048576 grew=false collected=false"},
		{"large", "", text(10_000_000), "10000000 grew=true collected=true"},
	} {
		out, err := configure(t, module, c.entry, `{"at":"`+c.at+`"}`).Decide(t.Context(), question(c.arguments), nil)
		if err != nil || out.Reason != c.want {
			t.Errorf("%s %s on %.60s gives %q, %v; want %q", c.entry, c.at, c.arguments, out.Reason, err, c.want)
		}
	}
}

func TestSetVerdicts(t *testing.T) {
	module := loadGuest(t)
	promised, silent := configure(t, module, "promise", `{}`), configure(t, module, "prefix", `{}`)
	for verdict, may := range map[call.Verdict]bool{call.Deny: true, call.Review: false, call.Allow: false, call.Pass: true} {
		if promised.MayVote(verdict) != may || !silent.MayVote(verdict) {
			t.Errorf("MayVote(%v) is %t with a promise and %t without", verdict, promised.MayVote(verdict), silent.MayVote(verdict))
		}
		out, err := promised.Decide(t.Context(), question(fmt.Sprintf(`{"v":%d}`, verdict)), nil)
		fault, _ := errors.AsType[*wasm.Fault](err)
		if may && (err != nil || out.Verdict != verdict) || !may && (fault == nil || fault.Code != wasm.CodeBadReturn || out.Verdict != call.Deny) {
			t.Errorf("returning %v gives %v, %v", verdict, out.Verdict, err)
		}
	}
	if _, err := promised.Decide(t.Context(), question(`{}`), nil); err == nil || !strings.Contains(err.Error(), "put it in init") {
		t.Errorf("a promise during a call gives %v", err)
	}
}

func BenchmarkPrefix(b *testing.B) {
	plugin, ctx := configure(b, loadGuest(b), "prefix", `{}`), context.Background()
	for path, want := range map[string]call.Verdict{"/srv/project/src/main.go": call.Allow, "/etc/passwd": call.Deny} {
		b.Run(want.String(), func(b *testing.B) {
			q := question(`{"path":"` + path + `"}`)
			var fuel uint64
			for b.Loop() {
				out, err := plugin.Decide(ctx, q, nil)
				if fuel = out.Fuel; err != nil || out.Verdict != want {
					b.Fatal(out.Verdict, err)
				}
			}
			b.ReportMetric(float64(fuel), "fuel")
		})
	}
}

func build(t testing.TB, source string) []byte {
	t.Helper()
	file := filepath.Join(t.TempDir(), "guest.wasm")
	cmd := exec.Command("go", "build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-o", file, source)
	cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	binary, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

func loadGuest(t testing.TB) *wasm.Module {
	t.Helper()
	engine, err := wasm.NewEngine("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	module, err := engine.Load(t.Context(), build(t, "./testdata/guest"), 0)
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func configure(t testing.TB, module *wasm.Module, entry, settings string) *wasm.Plugin {
	t.Helper()
	plugin, err := module.Configure(t.Context(), wasm.Setup{Entry: entry, Settings: jsontree.MustParse(settings)})
	if err != nil {
		t.Fatal(err)
	}
	return plugin
}

func question(arguments string) *call.Question {
	return &call.Question{Call: &call.Call{
		Target:    call.NewTool("files", call.Digest{}, "read_file", jsontree.MustParse(`{}`)),
		Caller:    call.NewCaller(call.LocalPrincipal, nil, nil, "test"),
		Arguments: jsontree.MustParse(arguments),
	}}
}
