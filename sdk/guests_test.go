package sdk_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/wasm"
	"github.com/tollgate-mcp/tollgate/sdk/sdktest"
)

// builds gives the command that builds a guest into a folder, and the module's path in there.
// The Go and C SDKs have tests of their own.
var builds = map[string]func(guest, out string) (command []string, module string){
	"rust": func(guest, out string) ([]string, string) {
		return []string{"cargo", "build", "--release", "--locked", "--offline", "--example", guest, "--target-dir", out},
			"wasm32-unknown-unknown/release/examples/" + guest + ".wasm"
	},
	"zig": func(guest, out string) ([]string, string) {
		return []string{"zig", "build-exe", "-target", "wasm32-freestanding", "-O", "ReleaseSafe", "-fno-entry", "-rdynamic", "--stack", "262144",
			"--dep", "tollgate", "-Mroot=" + guest + ".zig", "-Mtollgate=tollgate/root.zig", "-femit-bin=" + out + "/guest.wasm"}, "guest.wasm"
	},
	"assemblyscript": func(guest, out string) ([]string, string) {
		return []string{"asc", guest + ".ts", "-O", "--runtime", "stub", "--use", "abort=tollgate/index/abort", "-o", out + "/guest.wasm"}, "guest.wasm"
	},
}

func build(t testing.TB, language, guest string, flags ...string) []byte {
	t.Helper()
	sdktest.Need(t, language)
	out := t.TempDir()
	command, module := builds[language](guest, out)
	sdktest.DependOn(language)
	sdktest.Run(t, language, append(command, flags...)...)
	binary, err := os.ReadFile(filepath.Join(out, module))
	if err != nil {
		t.Fatal(err)
	}
	return binary
}

// load returns a function that gives the module's entries by name.
func load(t testing.TB, binary []byte) func(entry string) *wasm.Plugin {
	t.Helper()
	engine, err := wasm.NewEngine("")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(engine.Close)
	module, err := engine.Load(t.Context(), binary, 0)
	if err != nil {
		t.Fatal(err)
	}
	return func(entry string) *wasm.Plugin {
		plugin, err := module.Configure(t.Context(), wasm.Setup{Entry: entry})
		if err != nil {
			t.Fatal(err)
		}
		return plugin
	}
}

func question(tool, arguments string) *call.Question {
	return &call.Question{Call: &call.Call{
		Target:    call.NewTool("files", call.Digest{}, tool, jsontree.MustParse(`{}`)),
		Caller:    call.NewCaller(call.LocalPrincipal, nil, nil, "test"),
		Arguments: jsontree.MustParse(arguments),
	}}
}
