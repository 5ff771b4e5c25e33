package wasm

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/abi"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var someNames = []string{"a", "b", "0", "1"}

func someJSON(t *rapid.T, depth int, object bool) string {
	space := func() string { return rapid.SampledFrom([]string{"", " ", "\n"}).Draw(t, "space") }
	shape := rapid.IntRange(0, min(depth, 2)).Draw(t, "shape")
	if shape == 0 && !object {
		return rapid.SampledFrom([]string{"null", "true", "1.50", `"\ud800, "`}).Draw(t, "scalar")
	}
	brackets, names := "[]", rapid.SliceOfNDistinct(rapid.SampledFrom(someNames), 0, 3, rapid.ID).Draw(t, "names")
	if object = object || shape == 2; object {
		brackets = "{}"
	}
	var children []string
	for _, name := range names {
		child := space() + someJSON(t, depth-1, false) + space()
		if object {
			child = space() + `"` + name + `":` + child
		}
		children = append(children, child)
	}
	return brackets[:1] + strings.Join(children, ",") + space() + brackets[1:]
}

// A model follows docs/abi.md, on pointers and with no care for speed.
type model struct {
	kept      map[string]bool
	put       map[string]string // "" removes
	screening bool
}

// show returns the JSON for the place at, where the original has v, or "" for nothing.
func (m model) show(v jsontree.Value, at string, kept bool) string {
	kept = v.Exists() && (kept || m.kept[at])
	if standIn, ok := m.put[at]; ok {
		return standIn
	}
	var children []string
	switch v.Kind() {
	case jsontree.Array:
		last := 0
		for i, item := range slices.Collect(v.Children()) {
			if shown := m.show(item, at+"/"+strconv.Itoa(i), kept); shown != "" {
				children = append(children, shown)
				last = len(children)
			} else if !m.screening {
				children = append(children, "null")
			}
		}
		if !kept {
			children = children[:last]
		}
		if kept || last > 0 {
			return "[" + strings.Join(children, ",") + "]"
		}
	case jsontree.Object, jsontree.Absent:
		if !v.Exists() && !slices.ContainsFunc(slices.Collect(maps.Keys(m.put)), func(p string) bool { return strings.HasPrefix(p, at+"/") }) {
			return ""
		}
		for _, name := range someNames {
			if shown := m.show(v.Get(name), at+"/"+name, kept); shown != "" {
				children = append(children, `"`+name+`":`+shown)
			}
		}
		if kept || len(children) > 0 || at == "" {
			return "{" + strings.Join(children, ",") + "}"
		}
	default:
		if kept {
			return string(v.Raw())
		}
	}
	return ""
}

func TestEditsMatchTheModel(t *testing.T) {
	p, ctx := configure(t, load(t, guest("guests")), "script", "{}"), t.Context()
	for role, root := range map[Role]string{Project: "/arguments", Screen: "/result"} {
		rapid.Check(t, func(t *rapid.T) {
			original := someJSON(t, 3, true)
			m := model{map[string]bool{}, map[string]string{}, role == Screen}
			var steps []step
			for i := range rapid.IntRange(1, 8).Draw(t, "steps") {
				at := ""
				for _, name := range rapid.SliceOfN(rapid.SampledFrom(someNames), 0, 3).Draw(t, "path") {
					at += "/" + name
				}
				switch verb := rapid.IntRange(0, 3).Draw(t, "verb"); {
				case role == Project && (verb > 1 || at == ""):
					steps, m.kept[at] = append(steps, step{"keep", root + at}), true
				case at == "":
					steps, m.put["/b"] = append(steps, step{"put", root + "/b", abi.Array, " [ ] "}), "[]"
				case verb%2 == 0:
					steps, m.put[at] = append(steps, step{"put", root + at, abi.Absent}), ""
				default:
					steps, m.put[at] = append(steps, step{"put", root + at, abi.Number, strconv.Itoa(i)}), strconv.Itoa(i)
				}
			}
			q := ask(original, steps...)
			if role == Screen {
				asResult(q)
			}
			var out Output
			if err := p.run(ctx, role, q, nil, &out); err != nil {
				t.Fatal(err)
			}
			want := m.show(jsontree.MustParse(original), "", m.screening)
			if jsontree.MustParse(string(out.JSON)).Digest() != jsontree.MustParse(want).Digest() {
				t.Fatalf("%v on %s\n got %s\nwant %s", steps, original, out.JSON, want)
			}
		})
	}
}

func TestSpellingSurvives(t *testing.T) {
	p := configure(t, load(t, guest("guests")), "script", "{}")
	const original = "{ \"\\u0061\" : [ 1.0E+2 ,\n\"\\ud800\\/\" , \"secret\" ] , \"b\" : { } }"
	screened := must(p.Screen(t.Context(), asResult(ask(original, step{"put", "/result/a/2", abi.String, "***"}, step{"get", "/result/a/2"})), nil))
	if want := strings.Replace(original, "secret", "***", 1); string(screened.JSON) != want {
		t.Errorf("got %s, want %s", screened.JSON, want)
	}
	projected := must(p.Project(t.Context(), ask(original, step{"keep", "/arguments"}), nil))
	if want := `{"\u0061":[1.0E+2,"\ud800\/","secret"],"b":{}}`; string(projected.JSON) != want {
		t.Errorf("got %s, want %s", projected.JSON, want)
	}
	projected = must(p.Project(t.Context(), ask(`{ " a\" b " : 1 , "c" : 2 }`, step{"keep", "/arguments"}, step{"put", "/arguments/c", abi.Array, `[ " " ]`}), nil))
	if want := `{" a\" b ":1,"c":[" "]}`; string(projected.JSON) != want {
		t.Errorf("got %s, want %s", projected.JSON, want)
	}
	var trace Trace
	must(p.Project(t.Context(), ask(`{"a": 1}`, step{"put", "/arguments/a", abi.Null}, step{"get", "/arguments/a"}), &trace))
	if trace.Log != "1\n" {
		t.Errorf("a read after a put gave %q", trace.Log)
	}
}

// wideTree returns a question for the conformance guest's walk, with 4n values, and its projection.
func wideTree(n int) (*call.Question, string) {
	var items, projected []string
	for i := range n {
		items = append(items, fmt.Sprintf(`"%d":[%[1]d,{"k":"v"}]`, i))
		projected = append(projected, fmt.Sprintf(`"%d":[%[1]d,{"k":"k=v"}]`, i))
	}
	q := ask("{" + strings.Join(items, ",") + "}")
	q.Target = call.NewTool("files", call.Digest{}, "walk", q.Definition)
	return q, "{" + strings.Join(projected, ",") + "}"
}

func TestAWalkOverALargeTreeTakesLinearFuel(t *testing.T) {
	p := configure(t, load(t, guest("conformance")), "", "{}")
	var fuel [2]uint64
	for i, n := range []int{5_000, 50_000} {
		q, want := wideTree(n)
		out := must(p.Project(t.Context(), q, nil))
		if fuel[i] = out.Fuel; string(out.JSON) != want {
			t.Errorf("got %.100s, want %.100s", out.JSON, want)
		}
	}
	if fuel[1] > 11*fuel[0] {
		t.Errorf("ten times the input took %d fuel, up from %d", fuel[1], fuel[0])
	}
}
