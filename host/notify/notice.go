package notify

import (
	"fmt"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

const (
	maxName      = 200      // characters of a tool's name, which for a resource the agent chooses
	maxProjected = 16 << 10 // bytes of projections in one notice
)

// KindPolicy is the kind of a notice whose ID is a proposed stored policy.
const KindPolicy = "policy"

// A Notice is all that may leave of a request.
type Notice struct {
	ID          string             `json:"id"`
	Principal   string             `json:"principal"`
	Kind        string             `json:"kind"`
	Server      string             `json:"server"`
	Tool        string             `json:"tool"`
	Rules       []string           `json:"rules"`
	Projections []audit.Projection `json:"projections"`
	// TooLarge names the rules whose projections were left out.
	TooLarge []string  `json:"too_large,omitempty"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires,omitzero"`
	Link     string    `json:"link,omitzero"`
}

// About returns the notice of r. Link is r's page in the console, if there is one.
func About(r *review.Request, link string) Notice {
	n := Notice{
		ID: r.ID, Principal: r.Principal, Kind: r.Kind, Server: r.Server, Tool: clip(r.Tool, maxName),
		Created: r.Created, Expires: r.Expires, Link: link,
	}
	for _, demand := range r.Demands {
		n.Rules = append(n.Rules, demand.Rule)
	}
	room := maxProjected
	for _, p := range r.Projections {
		if len(p.Value) > room {
			n.TooLarge = append(n.TooLarge, p.Rule)
			continue
		}
		room -= len(p.Value)
		n.Projections = append(n.Projections, p)
	}
	return n
}

func (m message) title() string {
	if m.count() == 1 {
		return "tollgate: a call waits for review"
	}
	return fmt.Sprintf("tollgate: %d calls wait for review", m.count())
}

// defuse writes as JSON escapes what a chat or a desktop could take for a tag, an entity, a mention or a link.
var defuse = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "@", `\u0040`, "://", `:\/\/`, "www.", `www\u002e`)

// describe returns at most limit characters for a person to read.
func (n Notice) describe(limit int) string {
	lines := []string{fmt.Sprintf("%s on %s, for %s", n.Tool, n.Server, n.Principal), "Rules: " + strings.Join(n.Rules, ", ")}
	for _, p := range n.Projections {
		lines = append(lines, string(p.Value))
	}
	if len(n.TooLarge) > 0 {
		lines = append(lines, "A projection is too large to show.")
	}
	for i, line := range lines {
		lines[i] = defuse.Replace(terminal.Escape(line))
	}
	return clip(strings.Join(lines, "\n"), limit)
}

func clip(text string, limit int) string {
	if clipped := fmt.Sprintf("%.*s", limit-1, text); clipped != text {
		return clipped + "…"
	}
	return text
}
