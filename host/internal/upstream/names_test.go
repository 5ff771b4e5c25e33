package upstream

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// drawServers makes names that collide: across servers, after cleaning, and after cutting.
func drawServers(t *rapid.T) (servers []*Status, tools int) {
	names := rapid.Map(rapid.StringMatching(`L?[ab][ab_./é]{0,2}`), func(s string) string { return strings.ReplaceAll(s, "L", strings.Repeat("n", 61)) })
	for _, server := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "a_b", "b"}), 1, 3, rapid.ID).Draw(t, "servers") {
		status := &Status{Name: server, prefix: rapid.SampledFrom([]string{server + "_", server + "_", ""}).Draw(t, "prefix")}
		for _, name := range rapid.SliceOfNDistinct(names, 0, 12, rapid.ID).Draw(t, "tools") {
			status.targets = append(status.targets, call.NewTool(server, call.Digest{}, name, jsontree.MustParse("{}")))
		}
		servers, tools = append(servers, status), tools+len(status.targets)
	}
	return servers, tools
}

func TestNamesAreValidAndUnique(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		servers, tools := drawServers(t)
		c := newCatalog(servers)
		if len(c.Tools) != tools {
			t.Fatalf("%d of %d tools are listed", len(c.Tools), tools)
		}
		for _, tool := range c.Tools {
			if !validName.MatchString(tool.Listed) || c.byName[tool.Listed] != tool {
				t.Fatalf("%s/%s is listed as %q, which leads to %+v", tool.Server, tool.Name, tool.Listed, c.byName[tool.Listed])
			}
		}
	})
}

// Servers list their tools in any order, and a name that the model has learnt must not come to mean another tool.
func TestNamesDoNotDependOnTheOrderOfAListing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		servers, _ := drawServers(t)
		before := newCatalog(servers)
		for _, status := range servers {
			slices.Reverse(status.targets)
		}
		for _, tool := range newCatalog(servers).Tools {
			if was := before.byDigest[tool.Digest].Listed; was != tool.Listed {
				t.Fatalf("%s/%s was %q and is %q", tool.Server, tool.Name, was, tool.Listed)
			}
		}
	})
}

func TestNoToolTakesTheNameOfAnotherServersWhileThatIsDown(t *testing.T) {
	squatter := call.NewTool("a", call.Digest{}, "b_pay", jsontree.MustParse("{}"))
	c := newCatalog([]*Status{{Name: "a", prefix: "a_", targets: []*call.Target{squatter}}, {Name: "a_b", prefix: "a_b_"}})
	if len(c.Tools) != 1 || c.byName["a_b_pay"] != nil {
		t.Errorf("the names are %v", c.byName)
	}
}
