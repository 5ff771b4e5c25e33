package rpc

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/internal/version"
)

// The keys of _meta that the modern revision reserves.
const (
	MetaRevision     = "io.modelcontextprotocol/protocolVersion"
	MetaCapabilities = "io.modelcontextprotocol/clientCapabilities"
	MetaClientInfo   = "io.modelcontextprotocol/clientInfo"
	MetaLogLevel     = "io.modelcontextprotocol/logLevel"
	MetaServerInfo   = "io.modelcontextprotocol/serverInfo"
	MetaSubscription = "io.modelcontextprotocol/subscriptionId"
)

// TasksExtension is not relayed, so neither side is told that the other has it.
const TasksExtension = "io.modelcontextprotocol/tasks"

// Self is the gateway's clientInfo and serverInfo.
var Self = call.Marshal(map[string]string{"name": "tollgate", "version": version.String()})

// A Family is the protocol's words for one kind of target.
type Family struct {
	Kind       string
	Capability string
	List       string // the method that lists them
	Plural     string // the member of its result that holds them
	Key        string // the member that names one, in a definition and in a request
	Use        string // the method that the rules govern
	Changed    string // the notification that the list has changed
	Filter     string // how subscriptions/listen asks for that
	Index      int    // in Families
}

// The families.
var (
	Tools     = &Family{call.KindTool, "tools", "tools/list", "tools", "name", "tools/call", "notifications/tools/list_changed", "toolsListChanged", 0}
	Prompts   = &Family{call.KindPrompt, "prompts", "prompts/list", "prompts", "name", "prompts/get", "notifications/prompts/list_changed", "promptsListChanged", 1}
	Resources = &Family{call.KindResource, "resources", "resources/list", "resources", "uri", "resources/read", "notifications/resources/list_changed", "resourcesListChanged", 2}
	Templates = &Family{call.KindTemplate, "resources", "resources/templates/list", "resourceTemplates", "uriTemplate", "", Resources.Changed, Resources.Filter, 3}
	Families  = [...]*Family{Tools, Prompts, Resources, Templates}
)

// FamilyOf returns the family of a kind of target.
func FamilyOf(kind string) *Family {
	return Families[slices.IndexFunc(Families[:], func(f *Family) bool { return f.Kind == kind })]
}

// Governed returns the family that a method uses, or nil if the rules do not judge the method.
func Governed(method string) *Family {
	for _, f := range Families {
		if f.Use == method && method != "" {
			return f
		}
	}
	return nil
}

// LogLevels lists the levels of a log message, least first.
var LogLevels = []string{"debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"}
