package console

import (
	"net/http"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/inspect"
	"github.com/tollgate-mcp/tollgate/host/loader"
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
