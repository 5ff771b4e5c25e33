package wasm

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

func TestBadAddressesAndNodes(t *testing.T) {
	m := load(t, guest("guests"))
	const memory, node = "outside its memory", "not a node"
	arguments, facts := int(partArguments)<<offsetBits, int(firstFact)<<offsetBits
	for _, c := range []struct {
		call  string
		with  []int
		words string
	}{
		{"get", []int{0, -1, 2}, memory}, {"get", []int{0, 0, -1}, memory}, {"get", []int{0, 0, 0, 0, 1 << 30}, memory},
		{"get", []int{0, 0, 0, -8, 8}, memory}, {"first", []int{0, 1 << 30, 1}, memory}, {"key", []int{0, -1, 1}, memory},
		{"ask", []int{0, 0, -1, 1}, memory}, {"put", []int{1, 0, 0, abi.String, -1, 1}, memory},
		{"keep", []int{0, -1, 1}, memory}, {"log", []int{0, -1}, memory},
		{"get", []int{1}, node}, {"get", []int{2}, node}, {"next", []int{-1}, node}, {"first", []int{-1}, node}, {"keep", []int{1}, node},
		{"key", []int{arguments + 1}, node}, {"get", []int{arguments + 3}, node}, {"get", []int{facts}, node},
		{"get", []int{int(partResult) << offsetBits}, node}, {"put", []int{7}, node},
		{"put", []int{1, 0, 0, 8}, "kind 8"}, {"ask", nil, "not granted"},
	} {
		p := configure(t, m, "raw", string(call.Marshal(map[string]any{"call": c.call, "with": c.with})))
		_, err := p.Decide(t.Context(), ask(`{"a": 1}`), nil)
		wantFault(t, err, CodeBadABIUse, c.words)
	}
}

func TestMisuse(t *testing.T) {
	p := configure(t, load(t, guest("guests")), "script", "{}")
	deep := strings.Repeat("[", jsontree.MaxDepth) + strings.Repeat("]", jsontree.MaxDepth)
	for _, c := range []struct {
		role  Role
		step  step
		words string
	}{
		{Decide, step{"get", "a"}, "start it with /"},
		{Decide, step{"get", "/none/~"}, "write ~ as ~0"},
		{Decide, step{"out", "/verdict", abi.Number, "2"}, "unknown output"},
		{Decide, step{"out", "/reason", abi.Number, "2"}, "put a number at /reason: put a string"},
		{Decide, step{"out", "/reason", abi.String, strings.Repeat("a", abi.MaxText+1)}, "16385 bytes"},
		{Decide, step{"out", "/role", abi.String, ""}, "put 1 to 256"},
		{Decide, step{"out", "/approvers", abi.Number, "0"}, "from 1 to 100"},
		{Decide, step{"out", "/ttl", abi.Number, "1.5"}, "whole number"},
		{Decide, step{"out", "/ttl", abi.Number, "99999999999999999999"}, "whole number"},
		{Decide, step{"out", "/risk", abi.Number, "NaN"}, "valid JSON"},
		{Decide, step{"out", "/fallback", abi.Array, "[]"}, "an array at /fallback"},
		{Decide, step{"flood", "/tokens/-", 1, "a"}, "more than 64 tokens"},
		{Decide, step{"keep", "/arguments/a"}, "may not change"},
		{Decide, step{"put", "/arguments/a", abi.Null}, "may not change"},
		{Project, step{"keep", ""}, "may not change"},
		{Project, step{"keep", "/none"}, "may not change"},
		{Project, step{"keep", "/principal"}, "may not change"},
		{Project, step{"put", "/settings/a", abi.Null}, "may not change"},
		{Project, step{"put", "/arguments", abi.String, "a"}, "put an object"},
		{Project, step{"put", "/arguments/a", abi.Number, `1, "b": 2`}, "valid JSON"},
		{Project, step{"put", "/arguments/a", abi.Object, `{"b": 1, "b": 2}`}, "twice"},
		{Project, step{"put", "/arguments/a", abi.Array, "{}"}, "own kind"},
		{Project, step{"put", "/arguments/a", abi.Array, deep}, "512 levels"},
		{Project, step{"put", "/arguments" + strings.Repeat("/b", 600), abi.Null}, "512 levels"},
		{Project, step{"flood", "/arguments/a", 0, strings.Repeat("a", 200_000)}, "more than 64 MiB"},
		{Screen, step{"keep", "/result/a"}, "may not change"},
		{Screen, step{"put", "/arguments/a", abi.Null}, "may not change"},
		{Screen, step{"put", "/result", abi.Absent}, "put an object"},
	} {
		q := ask(`{"a": 1}`, c.step)
		if c.role == Screen {
			asResult(q)
		}
		wantFault(t, p.run(t.Context(), c.role, q, nil, new(Output)), CodeBadABIUse, c.words)
	}
}

func TestAmbiguousKeys(t *testing.T) {
	p := configure(t, load(t, guest("guests")), "script", `{"Path": 1}`)
	for _, s := range []step{{"get", "/arguments/a/path"}, {"list", "/arguments/A"}, {"keep", "/arguments/A"}, {"put", "/arguments/A/b", abi.Null}} {
		_, err := p.Project(t.Context(), ask(`{"a": {"path": 1, "PATH": 2}}`, s), nil)
		wantFault(t, err, call.CodeAmbiguousKey, "only by case")
	}
	_, err := p.Screen(t.Context(), asResult(ask(`{"Text": 1}`, step{"get", "/result/text"})), nil)
	wantFault(t, err, call.CodeAmbiguousKey, `"Text"`)

	var trace Trace
	must(p.Decide(t.Context(), ask(`{"a": 1, "A": 2}`, step{"list", "/arguments"}, step{"get", "/settings/path"}, step{"get", "/Tool"}), &trace))
	if want := "a=1\nA=2\n\n\n"; trace.Log != want {
		t.Errorf("got %q, want %q", trace.Log, want)
	}
}

func TestWalkingAndTracing(t *testing.T) {
	p := configure(t, load(t, guest("guests")), "script", "{}")
	long := strings.Repeat("é", 200_000)
	q := ask(`{"a/b": [true, "x\n"], "long": "`+long+`"}`, step{"list", "/arguments/a~1b"}, step{"list", "/tool"}, step{"list", "/none"},
		step{"ask", `{"k": [1]}`}, step{"ask", "[2]"}, step{"get", "/arguments/none"}, step{"get", "/arguments/long"})
	var trace Trace
	traced := must(p.Decide(t.Context(), q, &trace))
	if plain := must(p.Decide(t.Context(), q, nil)); plain.Fuel != traced.Fuel {
		t.Errorf("%d fuel with a trace, and %d without", traced.Fuel, plain.Fuel)
	}
	if !strings.HasPrefix(trace.Log, "=\n=x\n\nk=[1]\n=2\n\néé") || !strings.HasSuffix(trace.Log, "(the log is full)") {
		t.Errorf("the log is %.60q", trace.Log)
	}
	reads := slices.DeleteFunc(trace.Reads, func(r Read) bool { return strings.HasPrefix(r.Pointer, "/definition") })
	if want := []Read{
		{"/arguments/a~1b/0", jsontree.True, "true"}, {"/arguments/a~1b/1", jsontree.String, `"x\n"`},
		{"/facts/0/k", jsontree.Array, "[1]"}, {"/facts/1/0", jsontree.Number, "2"}, {"/arguments/none", jsontree.Absent, ""},
		{"/arguments/long", jsontree.String, `"` + long[:198] + "… (400002 bytes)"},
	}; !reflect.DeepEqual(reads, want) {
		t.Errorf("got %v\nwant %v", reads, want)
	}
	if len(trace.Facts) != 2 || trace.Facts[1] != (AskedFact{"echo", "[2]", "[2]"}) {
		t.Errorf("the facts are %v", trace.Facts)
	}

	trace = Trace{}
	must(p.Screen(t.Context(), asResult(ask("{}", step{"list", ""})), &trace))
	if want := `kind=tool server=files tool=read arguments={} definition={"steps":[["list",""]]} principal={"name":"ana","scopes":[],"groups":[]} ` +
		`client={"name":"test"} time=1767225600 tokens=[] settings={} result={} `; strings.ReplaceAll(trace.Log, "\n", " ") != want {
		t.Errorf("the input's members are %q", trace.Log)
	}
}

func TestATraceIsBounded(t *testing.T) {
	var trace Trace
	must(configure(t, load(t, guest("guests")), "bad", "{}").Decide(t.Context(), ask(`{"do": "chatter"}`), &trace))
	if len(trace.Reads) != maxTraced || trace.Omitted != 10_001-maxTraced || len(trace.Log) > maxLog+50 {
		t.Errorf("%d reads, %d omitted, %d bytes of log", len(trace.Reads), trace.Omitted, len(trace.Log))
	}
}

func TestInitSeesOnlySettings(t *testing.T) {
	out := wantVerdict(t, configure(t, load(t, guest("guests")), "early", `{"a":"b"}`), `{"c": 1}`, call.Pass)
	if want := `{"settings":{"a":"b"}}b`; out.Reason != want {
		t.Errorf("got %s, want %s", out.Reason, want)
	}
}

func TestAFactThatFails(t *testing.T) {
	m := load(t, guest("guests"))
	for words, fact := range map[string]Fact{
		"disk on fire": func([]byte) ([]byte, error) { return nil, errors.New("disk on fire") },
		"not JSON":     func([]byte) ([]byte, error) { return []byte("{"), nil },
	} {
		_, err := m.Configure(t.Context(), Setup{Entry: "bad", Settings: jsontree.MustParse(`{"do": "signal"}`), Facts: map[string]Fact{"signal": fact}})
		wantFault(t, err, CodeFactFailed, words)
	}
}

func TestHostWorkIsPaidForBySize(t *testing.T) {
	p := configure(t, load(t, guest("guests")), "script", "{}")
	const n = 300_000 // past the guest's first buffer
	fuel := func(arguments, pointer string) int {
		return int(must(p.Decide(t.Context(), ask(arguments, step{"get", pointer}), nil)).Fuel)
	}
	var members strings.Builder
	for i := range n {
		fmt.Fprintf(&members, `"%d": 0, `, i)
	}
	if got := fuel("{"+members.String()+`"a": 1}`, "/arguments/a"); got < n*abi.FuelStep {
		t.Errorf("a lookup among %d members cost %d", n, got)
	}
	if got := fuel(`{"a": [`+strings.Repeat("0,", n)+"0]}", fmt.Sprint("/arguments/a/", n)); got < n*abi.FuelStep {
		t.Errorf("item %d cost %d", n, got)
	}
	plain, escaped := fuel(`{"a": "`+strings.Repeat("a", n)+`"}`, "/arguments/a"), fuel(`{"a": "`+strings.Repeat(`\n`, n)+`"}`, "/arguments/a")
	if once := abi.FuelText * (2*n + 2); plain < n/abi.CopyBytes || escaped-plain != once {
		t.Errorf("a plain string cost %d, and an escaped one %d, want %d more", plain, escaped, once)
	}
}

// FuzzPointer holds the host's reading of a pointer against jsontext's.
func FuzzPointer(f *testing.F) {
	const settings = `{"": {"": 1}, "a/b": [2, {"~": 3, "~1": 4}], "0": 5, "\u00e9": 6}`
	for _, seed := range []string{"", "/", "//", "/a~1b/1/~0", "/a~1b/1/~01", "/a~1b/01", "/a~1b/-", "/a~1b/4294967296", "/0/0", "/é", "~", "/~", "/~2", "a"} {
		f.Add(seed)
	}
	p := configure(f, load(f, guest("guests")), "script", settings)
	f.Fuzz(func(t *testing.T, suffix string) {
		if !utf8.ValidString(suffix) || strings.ContainsRune(suffix, utf8.RuneError) {
			return // jsontext refuses these
		}
		var trace Trace
		pointer := jsontext.Pointer("/settings" + suffix)
		_, err := p.Decide(t.Context(), ask("{}", step{"get", pointer}), &trace)
		if !pointer.IsValid() {
			wantFault(t, err, CodeBadABIUse, "not a JSON Pointer")
			return
		}
		check(t, err)
		want := jsontree.MustParse(`{"settings": ` + settings + "}")
		for name := range pointer.Tokens() {
			items := slices.Collect(want.Children())
			if i, _ := strconv.Atoi(name); want.Kind() == jsontree.Array && strconv.Itoa(i) == name && i >= 0 && i < len(items) {
				want = items[i]
			} else {
				want = want.Get(name)
			}
		}
		if trace.Log != string(want.Raw())+"\n" {
			t.Errorf("%q gave %q, want %q", pointer, trace.Log, want.Raw())
		}
	})
}
