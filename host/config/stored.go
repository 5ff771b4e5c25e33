package config

import (
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// Stored is what the file says of stored policies. With the zero value they can only tighten, and one reviewer ratifies.
type Stored struct {
	// Open selects the targets for which a stored rule may take the place of the default.
	Open Openings
	// Facts are granted to the standard policies in stored rules.
	Facts  []string
	Ratify Review

	// file is the reader as the file left it, with all that a stored rule may name. Only and the console change the Config later.
	file *loader
}

// Openings are rules of which only the selectors of targets are set.
type Openings []*Rule

// Cover reports whether a target is open to stored rules.
func (o Openings) Cover(t *call.Target) bool {
	return slices.ContainsFunc(o, func(r *Rule) bool { return r.SurelyCovers(t) })
}

type storedTable struct {
	Open   []tomlfile.Field[openTable] `toml:"open"`
	Facts  []text                      `toml:"facts"`
	Ratify struct {
		Role      text                 `toml:"role"`
		Approvers tomlfile.Field[int]  `toml:"approvers"`
		Reason    tomlfile.Field[bool] `toml:"reason"`
		Passkey   tomlfile.Field[bool] `toml:"passkey"`
	} `toml:"ratify"`
}

type openTable struct {
	Servers   texts `toml:"servers"`
	Tools     texts `toml:"tools"`
	Resources texts `toml:"resources"`
	Prompts   texts `toml:"prompts"`
	Except    texts `toml:"except"`
}

func (l *loader) setStored(t storedTable) {
	l.Stored = Stored{Facts: values(t.Facts)}
	for _, fact := range t.Facts {
		l.errs.OneOf("fact", fact, "path")
	}
	for _, entry := range t.Open {
		o, opening := entry.Value, &Rule{Name: "stored.open", At: entry.At}
		if !entry.Faulty && !o.Servers.IsSet() && !o.Tools.IsSet() && !o.Resources.IsSet() && !o.Prompts.IsSet() {
			l.errs.Addf(entry.At, `this does not say what it opens: name servers or tools, or write tools = ["*"] for every tool`)
		}
		l.setSelectors(opening, ruleTable{Servers: o.Servers, Tools: o.Tools, Resources: o.Resources, Prompts: o.Prompts, Except: o.Except})
		l.Stored.Open = append(l.Stored.Open, opening)
	}
	var terms Rule
	l.setReview(&terms, reviewTable{Role: t.Ratify.Role, Approvers: t.Ratify.Approvers, Reason: t.Ratify.Reason, Passkey: t.Ratify.Passkey})
	l.Stored.Ratify = terms.Review
	l.Stored.file = &loader{Config: new(*l.Config), servers: l.servers, callers: l.callers, holders: l.holders}
}

// CanMeet reports whether the reviewers that there are could meet a rule's terms.
func (c *Config) CanMeet(terms Review) bool {
	file := c.Stored.file
	able := file.mostReviewers()
	if terms.Role != "" && c.HasReviewers() {
		able = file.holders[terms.Role]
	}
	if terms.Passkey {
		able = min(able, file.signers(terms.Role))
	}
	return able >= max(1, terms.Approvers)
}
