package wasm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

func goCommand(t testing.TB) *Module {
	built := filepath.Join(t.TempDir(), "command.wasm")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", built, "./testdata/command")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
	command(t, build)
	return load(t, must(os.ReadFile(built)))
}

// writes returns arguments that make the command answer so, with more members.
func writes(stdout, more string) string {
	return fmt.Sprintf(`{"stdout": %s%s}`, jsontree.AppendQuote(nil, stdout), more)
}

const allows = `{"verdict": "allow"}`

func TestCommand(t *testing.T) {
	m := goCommand(t)
	p := configure(t, m, "", `{"limit": 1.50}`)

	t.Run("a whole answer", func(t *testing.T) {
		var trace Trace
		q := ask(writes(`{"verdict": "review", "reason": "a\nb", "role": "lead", "approvers": 2, "ttl": 60, "risk": 0.50,
			"fallback": {"a": 1}, "tokens": ["x", "y"], "projection": {"n": 1.0}}`+"\n", `, "stderr": "thinking"`))
		got, err := p.Decide(t.Context(), q, &trace)
		want := Output{Verdict: call.Review, Reason: "a\nb", Role: "lead", Approvers: 2, TTL: time.Minute, Risk: []byte("0.50"),
			Fallback: []byte(`{"a": 1}`), Tokens: []string{"x", "y"}, Fuel: got.Fuel}
		if err != nil || !reflect.DeepEqual(got, want) || trace.Log != "thinking" {
			t.Errorf("got %+v, %v, log %q", got, err, trace.Log)
		}
		if got := must(p.Project(t.Context(), q, nil)); string(got.JSON) != `{"n":1.0}` {
			t.Errorf("projected %s", got.JSON)
		}
		q.Result = noSettings
		if got := must(p.Screen(t.Context(), q, nil)); got.Verdict != call.Review || got.JSON != nil {
			t.Errorf("screened %+v", got)
		}
	})

	t.Run("the input is as sent", func(t *testing.T) {
		const arguments = `{"do":"echo","n":9007199254740993,"s":"\ud800\u002f"}`
		input := jsontree.MustParse(string(must(p.Project(t.Context(), ask(arguments), nil)).JSON))
		if string(input.Get("arguments").Raw()) != arguments || string(input.Get("settings", "limit").Raw()) != "1.50" {
			t.Errorf("it read %s", input.Raw())
		}
	})

	t.Run("faults", func(t *testing.T) {
		for _, c := range []struct {
			arguments string
			code      call.Code
			words     string
		}{
			{writes(" \n", ""), CodeBadReturn, "nothing to stdout"},
			{writes(allows+allows, ""), CodeBadReturn, "write one answer"},
			{writes("starting\n"+allows, ""), CodeBadReturn, "all else to stderr"},
			{writes(`{"verdict": "deny", "verdict": "allow"}`, ""), CodeBadReturn, "not one JSON value"},
			{writes("true", ""), CodeBadReturn, `such as {"verdict": "allow"}`},
			{writes("{}", ""), CodeBadReturn, "no verdict"},
			{writes(`{"verdict": "allowed"}`, ""), CodeBadReturn, `use "deny"`},
			{writes(`{"verdict": 2}`, ""), CodeBadReturn, `use "deny"`},
			{writes(`{"verdict": "allow", "Reason": ""}`, ""), CodeBadABIUse, `unknown member "Reason"`},
			{writes(`{"verdict": "allow", "reason": null}`, ""), CodeBadABIUse, "put a string"},
			{writes(`{"verdict": "allow", "approvers": 0}`, ""), CodeBadABIUse, "from 1 to 100"},
			{writes(`{"verdict": "allow", "tokens": "a"}`, ""), CodeBadABIUse, "put an array"},
			{writes(`{"verdict": "allow", "tokens": [1]}`, ""), CodeBadABIUse, "put a string"},
			{writes(`{"verdict": "allow", "projection": []}`, ""), CodeBadABIUse, "put an object"},
			{writes(`{"verdict": "allow", "reason": "`+strings.Repeat("a", 16<<10+1)+`"}`, ""), CodeBadABIUse, "16385 bytes"},
			{writes(allows, `, "exit": 3, "stderr": "no luck"`), CodeTrap, `exit status 3, after it wrote "no luck"`},
			{writes(allows, `, "do": "spin"`), CodeOutOfFuel, "raise `fuel`"},
			{writes(allows, `, "do": "hoard"`), CodeOutOfMemory, "raise `memory`"},
			{writes(allows, `, "do": "flood"`), CodeBadABIUse, "more than 64 MiB to stdout"},
		} {
			out, err := p.Decide(t.Context(), ask(c.arguments), nil)
			if wantFault(t, err, c.code, c.words); out.Verdict != call.Deny {
				t.Errorf("%.80s: the verdict is %s", c.arguments, out.Verdict)
			}
			wantVerdict(t, p, writes(allows, ""), call.Allow)
		}
		_, err := p.Project(t.Context(), ask(writes(allows, "")), nil)
		wantFault(t, err, CodeBadReturn, "no projection")
		if _, err := m.Configure(t.Context(), Setup{Entry: "x"}); err == nil || !strings.Contains(err.Error(), "leave the name out") {
			t.Errorf("a named entry: %v", err)
		}
	})

	t.Run("keys in another case", func(t *testing.T) {
		guard := configure(t, m, "", `{"banned": "zipSlip"}`)
		for more, known := range map[string]string{
			`"FollowLinks": true`:                     `"followLinks"`,
			`"followlinks": true`:                     `"followLinks"`,
			`"followLin\u212as": true`:                `"followLinks"`,
			`"Options": {"FORCE": true}`:              `"options"`,
			`"options": {"ld_preload": "a.so"}`:       `"LD_PRELOAD"`,
			`"ZIPSLIP": 1`:                            `"zipSlip"`,
			`"PATH": "/etc"`:                          `"path"`,
			`"options": {"Force": false}`:             "",
			`"env": {"PATH": "/etc", "Name": "a"}`:    "",
			`"qzx_proxy": "a", "QZX_PROXY": "b"`:      "",
			`"Qjx": true`:                             `"qjx"`,
			`"Qjx": true, "QJX": true`:                `"qjx"`,
			`"QJX": true, "qjx": false`:               `"qjx"`,
			`"qjx": false, "Qjx": false, "QJX": true`: `"Qjx"`,
			`"Qjx": true, "b": {"Qjx": 0, "QJX": 0}`:  `"qjx"`,
		} {
			arguments := `{"do": "guard", "path": "a", ` + more + `}`
			if known == "" {
				wantVerdict(t, guard, arguments, call.Allow)
				continue
			}
			out, err := guard.Decide(t.Context(), ask(arguments), nil)
			if wantFault(t, err, call.CodeAmbiguousKey, "send only "+known); out.Verdict != call.Deny {
				t.Errorf("%s: the verdict is %s", more, out.Verdict)
			}
		}

		q := ask(`{"do": "guard", "path": "a"}`)
		undeclared := must(guard.Decide(t.Context(), q, nil)).Fuel
		q.Target = call.NewTool("files", call.Digest{}, "t", jsontree.MustParse(`{"inputSchema": {"properties": {"do": {}, "path": {}}}}`))
		if declared := must(guard.Decide(t.Context(), q, nil)).Fuel; declared > undeclared/2 {
			t.Errorf("declared keys took %d fuel, and others %d: they should need no second run", declared, undeclared)
		}
		q.Result = jsontree.MustParse(`{"content": [], "IsError": true}`)
		_, err := guard.Screen(t.Context(), q, nil)
		wantFault(t, err, call.CodeAmbiguousKey, `send only "isError"`)

		q = ask(`{"do": "guard", "path": "a", "options": {"Force": true}}`)
		q.Target = call.NewTool("files", call.Digest{}, "t", jsontree.MustParse(`{"inputSchema": {"title": "Force"}}`))
		_, err = guard.Decide(t.Context(), q, nil)
		wantFault(t, err, call.CodeAmbiguousKey, `send only "force"`)
	})

	t.Run("a reading that runs out of fuel excuses no key", func(t *testing.T) {
		q := ask(`{"do": "guard", "path": "a", "FollowLinks": true, "pad": [` + strings.Repeat(`{"FollowLinks": 0},`, 500) + `0]}`)
		guard := configure(t, m, "", `{}`)
		var asSent Output
		if fault := guard.runOnce(t.Context(), Decide, q, nil, &asSent); fault != nil {
			t.Fatal(fault)
		}
		guard.setup.Fuel = asSent.Fuel + asSent.Fuel/200 // too little once each key is longer
		_, err := guard.Decide(t.Context(), q, nil)
		wantFault(t, err, CodeOutOfFuel, "fuel")
	})

	t.Run("growth is undone", func(t *testing.T) {
		if runtime.GOOS == "windows" {
			t.Skip("an instance that grew is thrown away there")
		}
		grows := writes(allows, `, "do": "grow"`)
		fuel, instance := wantVerdict(t, p, grows, call.Allow).Fuel, m.program.idle[0]
		for range 3 {
			wantVerdict(t, p, writes(allows, ""), call.Allow)
			if again := wantVerdict(t, p, grows, call.Allow).Fuel; again != fuel || m.program.idle[0] != instance {
				t.Fatalf("fuel %d, then %d; same instance: %t", fuel, again, m.program.idle[0] == instance)
			}
		}
		instance.machine.Restore(p.snapshot)
		memory := instance.instance.Memory()
		end := memory.Size()
		memory.Grow(100)
		if grown, _ := memory.Read(end, 100<<16); strings.Trim(string(grown), "\x00") != "" {
			t.Error("a run left bytes past the end of memory")
		}
		instance.machine.Shrink(p.snapshot, instance.space.resize)
	})

	t.Run("10 MB", func(t *testing.T) {
		t.Log("fuel", wantVerdict(t, p, writes(allows, `, "content": "`+strings.Repeat(`a line of \"text\"\n`, 500_000)+`"`), call.Allow).Fuel)
	})
}

func BenchmarkCommand(b *testing.B) {
	p := configure(b, goCommand(b), "", "{}")
	for b.Loop() {
		wantVerdict(b, p, writes(allows, ""), call.Allow)
	}
}
