package sdk_test

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/harness/vectors"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// numbers has few digits, so that equal values in different spellings are common.
var numbers = rapid.StringMatching(`-?(0|[19][019]{0,2}|922337203685477580[789])(\.[019]{1,3})?([eE][+-]?0?[0-2]?[0-2])?`)

func exact(number string) *big.Rat {
	value, _ := new(big.Rat).SetString(number)
	return value
}

func passVectors(t *testing.T, binary []byte) {
	t.Helper()
	failures, err := vectors.Run(t.Context(), binary)
	if err != nil {
		t.Fatal(err)
	}
	for _, failure := range failures {
		t.Error(failure)
	}
}

func TestConformance(t *testing.T) {
	for language := range builds {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			binary := build(t, language, "conformance")
			passVectors(t, binary)
			plugin := load(t, binary)("")

			t.Run("numbers", rapid.MakeCheck(func(t *rapid.T) {
				a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
				out, err := plugin.Decide(t.Context(), question("compare", `{"a":`+a+`,"b":`+b+`}`), nil)
				if want := []call.Verdict{call.Deny, call.Review, call.Allow}[exact(a).Cmp(exact(b))+1]; err != nil || out.Verdict != want {
					t.Fatalf("got %v, %v; want %v", out.Verdict, err, want)
				}
			}))

			long := strings.Repeat("k", 2<<20)
			deep := `{"a":` + strings.Repeat("[", 500) + "1" + strings.Repeat("]", 500) + "}"
			for arguments, want := range map[string]string{`{"` + long + `":"v"}`: `{"` + long + `":"` + long + `=v"}`, deep: deep} {
				if out, err := plugin.Project(t.Context(), question("walk", arguments), nil); err != nil || string(out.JSON) != want {
					t.Errorf("a walk of %.40s gives %.40s, %v", arguments, out.JSON, err)
				}
			}
		})
	}
}

func TestAssemblyScriptWithACollector(t *testing.T) {
	t.Parallel()
	passVectors(t, build(t, "assemblyscript", "conformance", "--runtime", "incremental"))
}

// Each entry of a probe but prefix works on the argument v.
var probes = []struct{ entry, v, want string }{
	// reads lists the typed reads that succeed.
	{"reads", `null`, ""},
	{"reads", `""`, "string=0;"},
	{"reads", `"12"`, "string=2;"},
	{"reads", `"\ud800"`, "string=3;"},
	{"reads", `false`, "bool=false;"},
	{"reads", `true`, "bool=true;"},
	{"reads", `[]`, "items=0;"},
	{"reads", `[[1,2]]`, "items=1;"},
	{"reads", `{"a":1,"":2}`, "members=2;"},
	{"reads", `-9223372036854775808`, "number=-9223372036854775808;int=-9223372036854775808;"},
	{"reads", `9223372036854775808`, "number=9223372036854775808;"},
	{"reads", `1e99999999999999999999`, "number=1e99999999999999999999;"},
	{"reads", `1e-99999999999999999999`, "number=1e-99999999999999999999;"},
	{"reads", `0e99999999999999999999`, "number=0e99999999999999999999;int=0;"},

	// large gives a string's length and end, and whether reading it grew memory.
	{"large", text(1 << 20), "1048576 end grew=false"},
	{"large", text(10_000_000), "10000000 end grew=true"},

	// build collects strings in growing lists, and sums their bytes and lengths.
	{"build", "[" + strings.Repeat(`"abcdefg",`, 200_000) + `""]`, strconv.Itoa(200_000 * (7*'d' + 7))},
}

func text(length int) string { return `"` + strings.Repeat("a", length-len("end")) + `end"` }

func TestProbe(t *testing.T) {
	for language := range builds {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			entry := load(t, build(t, language, "probe"))
			probe := func(name, v string) (wasm.Output, error) {
				return entry(name).Decide(t.Context(), question("probe", `{"v":`+v+`}`), nil)
			}
			for _, c := range probes {
				if out, err := probe(c.entry, c.v); err != nil || out.Reason != c.want {
					t.Errorf("%s of %.40s gives %q, %v; want %q", c.entry, c.v, out.Reason, err, c.want)
				}
			}
			for name, want := range map[string]string{"panic": "boom now", "slashless": "the pointer v must start with /"} {
				_, err := probe(name, `"now"`)
				if fault, ok := errors.AsType[*wasm.Fault](err); !ok || fault.Code != wasm.CodeTrap || !strings.Contains(fault.Message, want) {
					t.Errorf("%s gives %v, want a trap with %q", name, err, want)
				}
			}
			for _, c := range wrongPaths[language] {
				out, err := entry("prefix").Decide(t.Context(), question("probe", c.arguments), nil)
				if err != nil || out.Verdict != call.Deny || out.Reason != c.reason {
					t.Errorf("%s gives %v %q, %v; want deny %q", c.arguments, out.Verdict, out.Reason, err, c.reason)
				}
			}

			t.Run("numbers", rapid.MakeCheck(func(t *rapid.T) {
				number := numbers.Draw(t, "number")
				want := "number=" + number + ";"
				if value := exact(number); value.IsInt() && value.Num().IsInt64() {
					want += fmt.Sprintf("int=%d;", value.Num())
				}
				if out, err := probe("reads", number); err != nil || out.Reason != want {
					t.Fatalf("got %q, %v; want %q", out.Reason, err, want)
				}
			}))
			checkParse(t, entry("parse"))
		})
	}
}

// wrongPaths holds the reasons of the SDKs in which a failed read is an error that an entry can return.
var wrongPaths = map[string][]struct{ arguments, reason string }{
	"rust": {
		{`{"path":["/srv/project/a"]}`, "/arguments/path must be a string"},
		{`{"path":"/srv/project/\ud800"}`, "/arguments/path must be valid Unicode"},
	},
	"zig": {{`{}`, "/arguments/path must be a string"}},
}

// checkParse tries every short text over the alphabet of numbers. The entry allows those that parse.
func checkParse(t *testing.T, plugin *wasm.Plugin) {
	t.Helper()
	number := regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?$`)
	for texts := []string{""}; len(texts) > 0; texts = texts[1:] {
		text := texts[0]
		out, err := plugin.Decide(t.Context(), question("probe", `{"v":"`+text+`"}`), nil)
		if err != nil || (out.Verdict == call.Allow) != number.MatchString(text) {
			t.Fatalf("parse of %q gives %v, %v", text, out.Verdict, err)
		}
		for _, next := range "01-+.ex" {
			if len(text) < 5 {
				texts = append(texts, text+string(next))
			}
		}
	}
}

func BenchmarkPrefix(b *testing.B) {
	for language := range builds {
		b.Run(language, func(b *testing.B) {
			plugin, ctx := load(b, build(b, language, "probe"))("prefix"), context.Background()
			q := question("read_file", `{"path":"/srv/project/src/main.go"}`)
			var fuel uint64
			for b.Loop() {
				out, err := plugin.Decide(ctx, q, nil)
				if fuel = out.Fuel; err != nil || out.Verdict != call.Allow {
					b.Fatal(out.Verdict, err)
				}
			}
			b.ReportMetric(float64(fuel), "fuel")
		})
	}
}
