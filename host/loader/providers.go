package loader

import (
	"errors"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/provider"
)

// Providers returns those that the config's rules name. Embedded holds the ones that the program supplies.
func Providers(cfg *config.Config, embedded map[string]provider.Chooser) (provider.Panel, error) {
	var faults error
	panel := provider.Panel{}
	for _, rule := range cfg.Rules {
		p := rule.Provider
		if p == nil || panel[p.Name] != nil {
			continue
		}
		chooser := embedded[p.Name]
		switch {
		case p.API == config.JEV:
			chooser = provider.JEV{URL: p.URL, Model: p.Model, Key: p.Key}
		case p.API == config.OpenAI:
			chooser = provider.Chat{URL: p.URL, Model: p.Model, Key: p.Key}
		case chooser == nil:
			faults = errors.Join(faults, p.At.Errorf("this program supplies no provider %q: start the one that does, or add it to host.Options.Providers", p.Name))
		}
		panel[p.Name], faults = &provider.Advisor{Chooser: chooser, Threshold: p.Threshold, Timeout: p.Timeout}, errors.Join(faults, p.Unset.Err())
	}
	return panel, faults
}
