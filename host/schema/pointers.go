package schema

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// pointers follows references within a schema. It indexes each value that it passes once,
// so that many references into one large $defs take linear time.
type pointers map[jsontree.Value]map[string]jsontree.Value

// resolve returns what "#" or "#/…" names in root. Any other reference is absent, and nothing is fetched.
func (p pointers) resolve(root jsontree.Value, ref string) jsontree.Value {
	u, err := url.Parse(ref)
	if err != nil || !strings.HasPrefix(ref, "#") || u.Fragment != "" && u.Fragment[0] != '/' {
		return jsontree.Value{}
	}
	at := root
	for token := range jsontext.Pointer(u.Fragment).Tokens() {
		at = p.childrenOf(at)[token]
	}
	return at
}

func (p pointers) childrenOf(parent jsontree.Value) map[string]jsontree.Value {
	if p[parent] == nil {
		children := map[string]jsontree.Value{}
		for child := range parent.Children() {
			if parent.Kind() == jsontree.Array {
				children[strconv.Itoa(len(children))] = child
			} else {
				children[child.Key().AsString()] = child
			}
		}
		p[parent] = children
	}
	return p[parent]
}
