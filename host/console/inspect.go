package console

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/inspect"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/pin"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/uri"
)

const surveyLife = time.Minute

// A surveyor lets one inspection at a time start servers, and remembers the last list of their tools.
type surveyor struct {
	sync.Mutex
	of       *config.Config
	revision int64
	at       time.Time
	report   inspect.Report
}

// withheld keeps the cause out of the answer, since a plugin's or a server's message may quote a secret.
func (c *Console) withheld(cause error) error {
	c.log.Error("the config could not be inspected", "cause", cause)
	return errorf(http.StatusServiceUnavailable, "the rules or servers could not be loaded: `tollgate check` says why")
}

func (c *Console) listServers(v *visit) (any, error) {
	allowWait(v.w)
	cfg, s := c.door.Config(), &c.surveyor
	s.Lock()
	defer s.Unlock()
	revision, err := c.ledger.PolicyRevision()
	if err != nil {
		return nil, err
	}
	if s.of != cfg || s.revision != revision || time.Since(s.at) > surveyLife {
		whole, err := loader.AddStored(c.ledger, cfg, "")
		if err != nil {
			return nil, err
		}
		report, err := inspect.Check(v.Context(), whole, c.log)
		if err != nil {
			return nil, c.withheld(err)
		}
		s.of, s.revision, s.at, s.report = cfg, revision, time.Now(), report
	}
	type server struct {
		inspect.Server
		Transport string `json:"transport"`
	}
	var servers []server
	for i, found := range s.report.Servers {
		transport := "command"
		if cfg.Servers[i].URL != "" {
			transport = "url"
		} else if cfg.Servers[i].Sandbox != "" {
			transport = "sandbox"
		} else if cfg.Servers[i].Embedded {
			transport = "embedded"
		}
		servers = append(servers, server{found, transport})
	}
	return map[string]any{"servers": servers}, nil
}

type trial struct {
	Server    string   `json:"server"`
	Tool      string   `json:"tool"`
	Kind      string   `json:"kind"`
	Principal string   `json:"principal"`
	Arguments string   `json:"arguments_text"`
	Tokens    []string `json:"tokens"`
	call.Past
}

func (t trial) question(cfg *config.Config) (inspect.Question, error) {
	q := inspect.Question{Kind: cmp.Or(t.Kind, call.KindTool), Name: t.Tool, Caller: loader.Caller(cfg, cmp.Or(t.Principal, call.LocalPrincipal))}
	server := slices.IndexFunc(cfg.Servers, func(s *config.Server) bool { return s.Name == t.Server })
	arguments, err := jsontree.Parse([]byte(cmp.Or(t.Arguments, "{}")))
	switch {
	case server < 0:
		return q, errorf(http.StatusBadRequest, "the config has no server %.100q: choose one that it names", t.Server)
	case !slices.Contains([]string{call.KindTool, call.KindResource, call.KindPrompt}, q.Kind):
		return q, errorf(http.StatusBadRequest, "%.100q is not a kind: give tool, resource or prompt", t.Kind)
	case !slices.Contains(principals(cfg), q.Caller.Principal) && !cfg.FromIssuer(q.Caller.Principal):
		return q, errorf(http.StatusBadRequest, "the config has no principal %.100q: choose one that it names", t.Principal)
	case err != nil:
		return q, errorf(http.StatusBadRequest, "the arguments cannot be read: %v", err)
	case arguments.Kind() != jsontree.Object:
		return q, errorf(http.StatusBadRequest, `the arguments are not an object: write them as {"name": "value"}`)
	case !fitTokens(t.Tokens) || !fitTokens(t.Marks):
		return q, errorf(http.StatusBadRequest, tokensRemedy)
	case slices.ContainsFunc(t.Exceeded, func(name string) bool { return !slices.Contains(cfg.Limits(), name) }):
		return q, errorf(http.StatusBadRequest, "not all that is said to be exceeded is a rule with a limit: choose among %q", cfg.Limits())
	case q.Kind == call.KindResource:
		if _, _, err := uri.Normalize(q.Name); err != nil {
			return q, errorf(http.StatusBadRequest, "%v", err)
		}
	}
	q.Server, q.Arguments, q.Tokens, q.Past = cfg.Servers[server], arguments, t.Tokens, t.Past
	return q, nil
}

func (c *Console) explain(v *visit) (any, error) {
	var t trial
	if err := readJSON(v.Request, &t); err != nil {
		return nil, err
	}
	cfg, err := loader.AddStored(c.ledger, c.door.Config(), "")
	if err != nil {
		return nil, err
	}
	q, err := t.question(cfg)
	if err != nil {
		return nil, err
	}
	allowWait(v.w)
	c.surveyor.Lock()
	defer c.surveyor.Unlock()
	e, err := inspect.Explain(v.Context(), cfg, q, c.log)
	if err != nil {
		return nil, c.withheld(err)
	}
	if e.Down {
		e.Caveat = "judged with an empty definition, since the server is not running: `tollgate check` says why"
	}
	e.Caveat = strings.Trim(e.Caveat+"; "+c.pinCaveat(v.Context(), q), "; ")
	return explained(e), nil
}

type explanation struct {
	inspect.Explanation
	Rules  []vote  `json:"rules"`
	Stages []stage `json:"stages"`
}

func explained(e inspect.Explanation) *explanation {
	var votes []vote
	for _, r := range e.Rules {
		votes = append(votes, vote{r.Rule, r.Verdict, r.Code, r.Reason, r.Monitor, r.Fuel, r.Risk, r.Projection, r.Tokens, r.Triggered, r.Limit})
	}
	return &explanation{e, votes, stagesOf(e)}
}

func (c *Console) pinCaveat(ctx context.Context, q inspect.Question) string {
	changes, _ := c.ledger.Changes(ctx) // a caveat is no part of the decision
	if slices.ContainsFunc(changes, func(p *pin.Change) bool { return p.Server == q.Server.Name && p.Tool == q.Name }) {
		return "this tool has been seen to change, and a call to the changed one needs a person as well"
	}
	return ""
}

// A vote takes the place of the policy's own account, whose trace shows the settings that a plugin read.
type vote struct {
	Rule       string         `json:"rule"`
	Verdict    call.Verdict   `json:"verdict"`
	Code       call.Code      `json:"code,omitzero"`
	Reason     string         `json:"reason,omitzero"`
	Monitor    bool           `json:"monitor,omitzero"`
	Fuel       uint64         `json:"fuel"`
	Risk       jsontext.Value `json:"risk,omitzero"`
	Projection jsontext.Value `json:"projection,omitzero"`
	Tokens     []string       `json:"tokens,omitempty"`
	Triggered  []string       `json:"matched_triggers,omitempty"`
	Limit      string         `json:"limit,omitzero"`
}

type stage struct {
	Name   string `json:"name"`
	Status string `json:"status"`
	Note   string `json:"note,omitzero"`
}

// stagesOf draws the path of a call as far as it gets.
func stagesOf(e inspect.Explanation) []stage {
	const tool, guards, rules, person, run = 0, 1, 2, 3, 4
	stages := []stage{{Name: "tool"}, {Name: "guards"}, {Name: "rules"}, {Name: "person"}, {Name: "run"}}
	at, status, note := run, "passed", ""
	switch {
	case e.Unknown:
		at, status, note = tool, "stopped", e.Caveat
	case e.Hidden:
		at, status, note = tool, "stopped", "hidden from this caller: "+e.Reason
	case e.Verdict == call.Deny && e.Rule == policy.GatewayRule || e.Code == call.CodeProtectedPath:
		at, status, note = guards, "stopped", e.Reason
	case e.Verdict == call.Deny:
		at, status, note = rules, "stopped", e.Reason
	case e.Verdict == call.Review:
		at, status, note = person, "held", e.Reason
	}
	for i := range stages {
		switch s := &stages[i]; {
		case i == at:
			s.Status, s.Note = status, note
		case i > at:
			s.Status = "unreached"
		case i == person:
			s.Status = "skipped"
		default:
			s.Status = "passed"
		}
	}
	return stages
}

func principals(cfg *config.Config) []string {
	names := append(slices.Collect(maps.Keys(cfg.Principals)), call.LocalPrincipal)
	if cfg.Anonymous {
		names = append(names, config.AnonymousPrincipal)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
