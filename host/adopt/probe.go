package adopt

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/inspect"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

const probesAtOnce = 8

// A candidate is an entry on its way behind tollgate.
type candidate struct {
	*translation
	file    *File
	name    string         // in tollgate's config
	present bool           // the config has this very server already
	alone   *config.Config // a config of this server only, if all its variables are known
	offer   inspect.Server
	failure string // why the offer is not known
}

// load holds the server up to the rules of tollgate's config. No variable's value goes to disk for it.
func (c *candidate) load(scratch string) error {
	path := filepath.Join(scratch, "tollgate.toml")
	text := fmt.Sprintf("state = './state'\n[servers.%s]\n%s\n", c.name, strings.Join(c.lines(), "\n"))
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return err
	}
	defer os.Remove(path)
	values := maps.Clone(c.known)
	// The working directory may be a stranger's project, from which npx or python would take code.
	if values["PWD"], _ = os.UserHomeDir(); c.project != "" {
		values["PWD"] = c.project
	}
	defer setVariables(values)()
	cfg, err := config.Load(path)
	switch {
	case err != nil:
		return withoutPosition(err)
	case cfg.Servers[0].Err != nil:
		c.failure = "it was not started, since " + withoutPosition(cfg.Servers[0].Err).Error()
	default:
		c.alone = cfg
	}
	return nil
}

func withoutPosition(err error) error {
	if fault, ok := errors.AsType[*tomlfile.Error](err); ok {
		return fault.Err
	}
	return err
}

// setVariables ignores errors: a variable that cannot be set is reported as not set.
func setVariables(values map[string]string) (restore func()) {
	before := map[string]string{}
	for name, value := range values {
		if old, set := os.LookupEnv(name); set {
			before[name] = old
		}
		_ = os.Setenv(name, value)
	}
	return func() {
		for name := range values {
			_ = os.Unsetenv(name)
		}
		for name, old := range before {
			_ = os.Setenv(name, old)
		}
	}
}

// probe starts the servers side by side, to learn what they offer.
func probe(ctx context.Context, candidates []*candidate) error {
	var group errgroup.Group
	group.SetLimit(probesAtOnce)
	for _, c := range candidates {
		if c.alone == nil {
			continue
		}
		group.Go(func() error {
			report, err := inspect.Check(ctx, c.alone, slog.New(slog.DiscardHandler))
			if err != nil {
				return err
			}
			if c.offer = report.Servers[0]; !c.offer.Running {
				c.failure = maskMessage(report.Problems[0].Message, c.alone.Servers[0])
			}
			return nil
		})
	}
	return group.Wait()
}

// readOnlyTools leaves out a name that a rule would take for a pattern, or refuse.
func (c *candidate) readOnlyTools() (names []string) {
	for _, tool := range c.offer.Tools {
		if name := tool.Name; tool.ReadOnly && name != "" && name == strings.TrimSpace(name) && !strings.Contains(name, "*") {
			names = append(names, name)
		}
	}
	return names
}

// otherReads returns the selectors for the kinds that can only be read, if the server has any.
func (c *candidate) otherReads() (kinds []string) {
	if len(c.offer.Resources)+len(c.offer.Templates) > 0 {
		kinds = append(kinds, "resources")
	}
	if len(c.offer.Prompts) > 0 {
		kinds = append(kinds, "prompts")
	}
	return kinds
}
