package config

import "github.com/tollgate-mcp/tollgate/host/tomlfile"

// Lint returns the problems that let the config load, since mending them may take a running gateway.
func (c *Config) Lint() (problems tomlfile.Errors) {
	for _, r := range c.Rules {
		if needed, able := max(r.Review.Approvers, 1), c.signers(r.Review.Role); r.Review.Passkey && able < needed {
			problems.Addf(r.At, "rule %q needs a passkey from each approver, and %d of %d have one: enrol in `tollgate console`, and add the line that it shows",
				r.Name, able, needed)
		}
	}
	for _, r := range c.Notify {
		problems = append(problems, r.Unset...)
	}
	return problems
}

// UnsetForModels returns what keeps the analyst, or a provider that a rule names, from being asked.
func (c *Config) UnsetForModels() (unset tomlfile.Errors) {
	if c.Analyst != nil {
		unset = append(unset, c.Analyst.Unset...)
	}
	seen := map[*Provider]bool{nil: true}
	for _, rule := range c.Rules {
		if !seen[rule.Provider] {
			seen[rule.Provider], unset = true, append(unset, rule.Provider.Unset...)
		}
	}
	return unset
}
