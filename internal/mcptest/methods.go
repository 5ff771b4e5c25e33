package mcptest

import (
	"cmp"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// Modern is the revision that has no handshake.
	Modern = "2026-07-28"
	// ServerState is the requestState of a modern scripted server.
	ServerState = "the server's own state"

	reserved = "io.modelcontextprotocol/"
)

func (p *process) modern() bool { return p.Revision == Modern }

func (p *process) rich() bool { return len(p.Prompts)+len(p.Resources)+len(p.Templates) > 0 }

// serve gives the server's own answer to a request, with text as the content if it has any.
func (p *process) serve(m Message, text string) {
	method := m.Get("/method")
	switch result := p.result(m, encode(text)); {
	case p.Results[method] != nil:
		p.answer(m, "result", string(p.Results[method]))
	case p.modern() && m.Get("/params/_meta/io.modelcontextprotocol~1protocolVersion") != Modern:
		p.answer(m, "error", `{"code":-32022,"message":"Unsupported protocol version","data":{"supported":["`+Modern+`"]}}`)
	case p.modern() && method == "subscriptions/listen":
		p.listens.Store(m.Raw("/id"), m)
		p.notify(m, "subscriptions/acknowledged", map[string]any{"notifications": jsontext.Value(m.Raw("/params/notifications"))})
	case result == "":
		p.answer(m, "error", `{"code":-32601,"message":"no such method"}`)
	case p.modern():
		p.answer(m, "result", `{"resultType":"complete",`+result[1:])
	default:
		p.answer(m, "result", result)
	}
}

func (p *process) result(m Message, text string) string {
	capabilities := `{"tools":{"listChanged":true}}`
	if p.rich() {
		capabilities = `{"tools":{"listChanged":true},"prompts":{"listChanged":true},"resources":{"listChanged":true,"subscribe":true},"logging":{},"completions":{}}`
	}
	switch method := m.Get("/method"); {
	case method == "initialize" && !p.modern():
		return fmt.Sprintf(`{"protocolVersion":%q,"capabilities":%s,"serverInfo":{"name":"scripted","version":"1"}}`,
			cmp.Or(p.Revision, m.Get("/params/protocolVersion")), capabilities)
	case method == "server/discover" && p.modern():
		return `{"supportedVersions":["` + Modern + `"],"capabilities":` + capabilities + `}`
	case method == "tools/list":
		return p.page(m.Get("/params/cursor"))
	case method == "tools/call":
		return `{"content":[{"type":"text","text":` + text + `}]}`
	case !p.rich():
	case method == "prompts/list":
		return list("prompts", "name", p.Prompts)
	case method == "resources/list":
		return list("resources", "uri", p.Resources)
	case method == "resources/templates/list":
		return list("resourceTemplates", "uriTemplate", p.Templates)
	case method == "prompts/get":
		return `{"messages":[{"role":"user","content":{"type":"text","text":` + text + `}}]}`
	case method == "resources/read":
		return `{"contents":[{"uri":` + m.Raw("/params/uri") + `,"text":` + text + `}]}`
	case method == "completion/complete":
		return `{"completion":{"values":[` + text + `]}}`
	case !p.modern() && (method == "resources/subscribe" || method == "resources/unsubscribe" || method == "logging/setLevel"):
		return "{}"
	}
	return ""
}

func list(plural, key string, names []string) string {
	var items []map[string]string
	for _, name := range names {
		items = append(items, map[string]string{"name": name, key: name})
	}
	return encode(map[string]any{plural: items})
}

// publish sends a notification that, in the modern revision, goes to each subscription with the filter.
func (p *process) publish(filter, method string, params map[string]any) {
	if !p.modern() {
		p.notify(Message{}, method, params)
	}
	for _, listen := range p.listens.Range {
		if listen := listen.(Message); listen.Raw("/params/notifications/"+filter) != "" {
			p.notify(listen, method, params)
		}
	}
}

func (p *process) notify(listen Message, method string, params map[string]any) {
	if id := listen.Raw("/id"); id != "" {
		params["_meta"] = map[string]any{reserved + "subscriptionId": jsontext.Value(id)}
	}
	p.say(encode(map[string]any{"jsonrpc": "2.0", "method": "notifications/" + method, "params": params}))
}
