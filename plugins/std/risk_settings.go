package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/abi"
	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

//go:wasmexport init_risk
func InitRisk() tollgate.Status {
	var s settings
	if base, set := s.value("base"); set {
		s.table("base", base, func(s *settings) {
			for tool := range base.Members() {
				risk.tools, risk.base = append(risk.tools, tool), append(risk.base, s.points(tool, 0))
			}
		})
	}
	s.require("base", risk.tools, `give each tool its points, such as base = { read_file = 10, "*" = 50 }`)
	s.tables("tiers", risk.readTier)
	s.need("tiers", `write tiers = [{ name = "low", from = 0, verdict = "allow" }, { name = "high", from = 50 }]`)
	s.tables("factors", risk.readFactor)
	s.tables("deny", func(s *settings) {
		risk.denials = append(risk.denials, matchCase{when: s.condition("when", ""), reason: cmp.Or(s.reason("reason"), "the rule forbids such calls")})
		s.need("when", `write a condition such as when = { argument = "/action", equals = "purge" }`)
	})

	var verdicts []tollgate.Verdict
	for _, t := range risk.tiers {
		verdicts = append(verdicts, t.verdict) // a factor's role belongs to a tier with review
	}
	tollgate.SetVerdicts(verdicts...)
	return s.status()
}

func (m *riskModel) readTier(s *settings) {
	t := tier{
		name: s.text("name"), from: s.points("from", 0), role: s.text("role"),
		verdict: s.verdict("verdict", tollgate.Review, anyVerdict...),
	}
	s.need("name", `write name = "high", for example`)
	s.need("from", "give the tier's lowest score")
	if ttl := s.text("ttl"); ttl != "" {
		lifetime, _ := time.ParseDuration(ttl)
		if t.ttl = int(lifetime / time.Second); t.ttl < 1 || t.ttl > abi.MaxTTL {
			s.refuse("ttl", `must be from a second to a year: write ttl = "15m", for example`)
		}
	}
	switch n := len(m.tiers); {
	case quote(t.name) != `"`+t.name+`"`:
		s.refuse("name", "must be short and plain: leave out quotes, backslashes and hidden characters")
	case n == 0 && t.from != 0, n > 0 && t.from <= m.tiers[n-1].from:
		s.refuse("from", "must be 0 in the first tier, and rise from each to the next")
	case t.role != "" && t.verdict != tollgate.Review:
		s.refuse("role", `needs verdict = "review": set that, or leave the role out`)
	case len(t.role) > abi.MaxName:
		s.refuse("role", "is over 256 bytes: shorten it")
	}
	m.tiers = append(m.tiers, t)
}

func (m *riskModel) readFactor(s *settings) {
	f := factor{
		name: s.text("name"), tools: s.list("tools"), when: s.condition("when", ""),
		points: s.points("points", 0), most: s.points("at_most", maxScore), rank: -1,
	}
	s.need("name", `write name = "production", for example`)
	s.need("points", "give what the factor adds to the score")
	if items := s.pointer("per_item"); items != "" {
		f.items = newRoute(items)
	} else if f.most != maxScore {
		s.refuse("at_most", "caps the points of `per_item`: set that, or leave it out")
	}
	for _, tool := range f.tools {
		if m.tools != nil && (tool == "*" || !slices.Contains(m.tools, tool)) {
			s.refuse("tools", "holds "+quote(tool)+", which is not a tool's name in `base`: "+suggest(tool, "names there", m.tools))
		}
	}
	if role := s.text("role"); role != "" {
		if f.rank = slices.IndexFunc(m.tiers, func(t tier) bool { return t.role == role }); f.rank < 0 {
			s.refuse("role", "is "+quote(role)+", which no tier has: use a tier's role, since their order ranks them")
		}
	}
	m.factors = append(m.factors, f)
	m.factors[len(m.factors)-1].group = slices.IndexFunc(m.factors, func(other factor) bool { return other.name == f.name })
}

// points returns a part of a score, or unset if the setting is.
func (s *settings) points(key string, unset int) int {
	value, set := s.value(key)
	if !set {
		return unset
	}
	n, ok := value.Int()
	if !ok || n < 0 || n > maxScore {
		s.refuse(key, "must be a whole number from 0 to 100")
	}
	return int(n)
}
