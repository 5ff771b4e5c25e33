package main

import (
	"slices"
	"strconv"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/risk adds up a score for a call, and the score's tier sets the verdict and the terms of a review.
var risk riskModel

const maxScore = 100

type riskModel struct {
	tools   []string // "*" is any other
	base    []int    // like tools
	denials []matchCase
	factors []factor
	tiers   []tier // in rising order, which is also the rank of their roles
}

// A factor applies to the tools that it lists and to the calls that may meet its condition. With neither, to all.
type factor struct {
	name   string
	group  int // the first factor of this name: only the highest in a group counts
	tools  []string
	when   condition
	points int
	items  route // to lists, each distinct item of which earns the points
	most   int
	rank   int // the tier whose role must approve, or -1
}

type tier struct {
	name, role string
	from, ttl  int
	verdict    tollgate.Verdict
}

//go:wasmexport decide_risk
func DecideRisk() tollgate.Verdict {
	tool, _ := tollgate.Input("/tool").Text()
	listed := slices.Index(risk.tools, tool)
	if listed < 0 {
		listed = slices.Index(risk.tools, "*")
	}
	if listed < 0 {
		risk.rate(maxScore)
		return tollgate.Deny.Because("the tool ", quote(tool), " has no risk score: use another")
	}
	for _, denial := range risk.denials {
		if holds := denial.when(tollgate.Value{}); holds != no {
			risk.rate(maxScore)
			return tollgate.Deny.Because(because(denial.reason, holds))
		}
	}

	points, rank := risk.weigh(tool)
	score, sum := risk.base[listed], "base "+strconv.Itoa(risk.base[listed])
	for group, n := range points {
		if n > 0 {
			score, sum = score+n, sum+" + "+risk.factors[group].name+" "+strconv.Itoa(n)
		}
	}
	score = min(score, maxScore)
	level := risk.rate(score)
	t := risk.tiers[level]
	if rank >= 0 && t.verdict != tollgate.Deny {
		if t.verdict = tollgate.Review; rank > level || t.role == "" {
			t.role = risk.tiers[rank].role
		}
	}
	if t.role != "" {
		tollgate.SetRole(t.role)
	}
	if t.ttl > 0 && t.verdict != tollgate.Deny {
		tollgate.SetTTL(t.ttl)
	}
	remedy := [...]string{tollgate.Deny: ": ask for less", tollgate.Review: ": a person must approve it", tollgate.Pass: ""}[t.verdict]
	return t.verdict.Because("the call's risk is ", strconv.Itoa(score), ", ", t.name, " (", clip(sum), ")", remedy)
}

// weigh returns the points of each group, and the highest rank that a factor asks for.
func (m *riskModel) weigh(tool string) (points []int, rank int) {
	points, rank = make([]int, len(m.factors)), -1
	for _, f := range m.factors {
		if f.tools == nil && f.when == nil || slices.Contains(f.tools, tool) || f.when != nil && f.when(tollgate.Value{}) != no {
			points[f.group], rank = max(points[f.group], f.earned()), max(rank, f.rank)
		}
	}
	return points, rank
}

// earned counts items only until the factor's most is reached. What is not a list earns that too.
func (f *factor) earned() int {
	if f.items == nil || f.points == 0 {
		return f.points
	}
	type content struct {
		kind tollgate.Kind
		text string
	}
	var seen []content
	counted := f.items.visit(tollgate.Arg(""), func(list tollgate.Value) bool {
		for item := range list.Items() {
			kind, text := item.Read()
			if !slices.Contains(seen, content{kind, text}) {
				seen = append(seen, content{kind, text})
			}
			if len(seen)*f.points >= f.most {
				return false
			}
		}
		return list.Kind() == tollgate.Array
	})
	if !counted {
		return f.most
	}
	return len(seen) * f.points
}

// rate reports a score, and returns its tier.
func (m *riskModel) rate(score int) (level int) {
	for level+1 < len(m.tiers) && m.tiers[level+1].from <= score {
		level++
	}
	tollgate.SetRisk(tollgate.Object, `{"score":`+strconv.Itoa(score)+`,"tier":"`+m.tiers[level].name+`"}`)
	return level
}
