package wasm

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

var update = flag.Bool("update", false, "rebuild the guests in testdata")

func TestGuestsMatchTheirSource(t *testing.T) {
	for _, source := range []string{"../../sdk/c/conformance.c", "testdata/guests.c", "testdata/wasi.c", "testdata/startloop.wat"} {
		name, language, _ := strings.Cut(filepath.Base(source), ".")
		t.Run(name, func(t *testing.T) {
			built := filepath.Join(t.TempDir(), name)
			if language == "wat" {
				command(t, exec.Command(testenv.Need(t, "wat2wasm"), "-o", built, source))
			} else {
				// In two steps, since clang would also run any wasm-opt on the PATH.
				command(t, exec.Command(testenv.Need(t, "clang"), "--target=wasm32-wasi", "-O2", "-Wall", "-Werror", "-mbulk-memory",
					"-Wno-infinite-recursion", "-I../../sdk/c", "-c", "-o", built+".o", source))
				link := exec.Command(testenv.Need(t, "wasm-ld"), "--no-entry", "-s", "-o", built, built+".o")
				if name == "wasi" {
					libc := command(t, exec.Command("clang", "--target=wasm32-wasi", "-print-file-name=libc.a"))
					link.Args = append(link.Args, strings.TrimSpace(libc))
				}
				command(t, link)
			}
			binary := must(os.ReadFile(built))
			if *update {
				check(t, os.WriteFile("testdata/"+name+".wasm", binary, 0o644))
			}
			if !bytes.Equal(binary, guest(name)) {
				t.Error("the built guest is stale: run go test ./host/wasm -run GuestsMatch -update")
			}
		})
	}
}

func command(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func guest(name string) []byte { return must(os.ReadFile("testdata/" + name + ".wasm")) }

func goGuest(t testing.TB) []byte {
	built := filepath.Join(t.TempDir(), "guest.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-buildvcs=false", "-o", built, "./testdata/goguest")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	command(t, build)
	return must(os.ReadFile(built))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newEngine(t testing.TB, cacheDir string) *Engine {
	e := must(NewEngine(cacheDir))
	t.Cleanup(e.Close)
	return e
}

func load(t testing.TB, binary []byte) *Module {
	t.Helper()
	m, err := newEngine(t, "").Load(t.Context(), binary, 0)
	check(t, err)
	return m
}

func configure(t testing.TB, m *Module, entry, settings string) *Plugin {
	t.Helper()
	echo := func(arg []byte) ([]byte, error) { return arg, nil }
	p, err := m.Configure(t.Context(), Setup{Entry: entry, Settings: jsontree.MustParse(settings), Facts: map[string]Fact{"echo": echo}})
	check(t, err)
	return p
}

// A step is for the entry script: a verb, a pointer, and for some a kind and a text.
type step []any

// ask returns a question whose arguments and result lie in a larger message, as they do in the gateway.
func ask(arguments string, steps ...step) *call.Question {
	definition := jsontree.MustParse(string(call.Marshal(map[string][]step{"steps": steps})))
	value := jsontree.MustParse(`{"before": 1, "value": ` + arguments + `, "after": 2}`).Get("value")
	return &call.Question{Time: time.Unix(1767225600, 0), Call: &call.Call{
		Target:    call.NewTool("files", call.Digest{}, "read", definition),
		Caller:    call.NewCaller("ana", nil, nil, "test"),
		Arguments: value,
	}}
}

func asResult(q *call.Question) *call.Question {
	q.Result, q.Arguments = q.Arguments, jsontree.Value{}
	return q
}

func wantFault(t testing.TB, err error, code call.Code, words string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no fault, want %s", code)
	}
	if fault := asFault(err); error(fault) != err || fault.Code != code || !strings.Contains(fault.Message, words) { //nolint:errorlint // it must be the error itself
		t.Fatalf("got %s %q, want %s with %q", fault.Code, err, code, words)
	}
}

func wantVerdict(t testing.TB, p *Plugin, arguments string, want call.Verdict) Output {
	t.Helper()
	out, err := p.Decide(t.Context(), ask(arguments), nil)
	if err != nil || out.Verdict != want {
		t.Errorf("%.300s: got %s, %v, want %s", arguments, out.Verdict, err, want)
	}
	return out
}
