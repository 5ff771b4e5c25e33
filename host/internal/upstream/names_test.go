package upstream

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

func slotOf(server, prefix string) *slot {
	s := new(slot)
	s.spec.Store(&Spec{Server: &config.Server{Name: server, Prefix: prefix}})
	return s
}

func itemOf(s *slot, name string) *Item {
	return &Item{Entry: s.entry(call.KindTool, name, name, jsontree.MustParse("{}"))}
}

// drawTools makes names that collide: across servers, after cleaning, and after cutting.
func drawTools(t *rapid.T) (slots []*slot, tools [][]*Item) {
	names := rapid.Map(rapid.StringMatching(`L?[ab][ab_./é]{0,2}`), func(s string) string { return strings.ReplaceAll(s, "L", strings.Repeat("n", 61)) })
	for _, server := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "a_b", "b"}), 1, 3, rapid.ID).Draw(t, "servers") {
		s := slotOf(server, rapid.SampledFrom([]string{server + "_", server + "_", ""}).Draw(t, "prefix"))
		var own []*Item
		for _, name := range rapid.SliceOfNDistinct(names, 0, 12, rapid.ID).Draw(t, "tools") {
			own = append(own, itemOf(s, name))
		}
		slots, tools = append(slots, s), append(tools, own)
	}
	return slots, tools
}

func TestNamesAreValidAndUnique(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slots, tools := drawTools(t)
		byName := assignNames(rpc.Tools, slices.Concat(tools...), slots)
		for _, tool := range slices.Concat(tools...) {
			if !validName.MatchString(tool.Listed) || byName[tool.Listed] != tool {
				t.Fatalf("%s/%s is listed as %q, which leads to %+v", tool.Server, tool.Name, tool.Listed, byName[tool.Listed])
			}
		}
	})
}

// Servers list their tools in any order, and a name that the model has learnt must not come to mean another tool.
func TestNamesDoNotDependOnTheOrderOfAListing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		slots, tools := drawTools(t)
		before := assignNames(rpc.Tools, slices.Concat(tools...), slots)
		var again []*Item
		for _, own := range tools {
			for _, tool := range slices.Backward(own) {
				again = append(again, &Item{Entry: tool.Entry})
			}
		}
		for name, tool := range assignNames(rpc.Tools, again, slots) {
			if was := before[name]; was == nil || was.Entry != tool.Entry {
				t.Fatalf("%q is now %s/%s, and was %+v", name, tool.Server, tool.Name, was)
			}
		}
	})
}

func TestNoToolTakesTheNameOfAnotherServersWhileThatIsDown(t *testing.T) {
	a := slotOf("a", "a_")
	if byName := assignNames(rpc.Tools, []*Item{itemOf(a, "b_pay")}, []*slot{a, slotOf("a_b", "a_b_")}); len(byName) != 1 || byName["a_b_pay"] != nil {
		t.Errorf("the names are %v", byName)
	}
}
