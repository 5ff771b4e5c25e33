package call

import "slices"

// The codes of a decision that a provider tightened.
const (
	CodeProvider       Code = "provider"        // the provider's own choice
	CodeLowConfidence  Code = "low_confidence"  // it allowed, but under the threshold
	CodeProviderFailed Code = "provider_failed" // it gave no usable answer
)

// A Consult is a rule's wish that a provider be asked before a call runs on the rules' word alone.
type Consult struct {
	Provider string
	// Projection is the rule's, and all of the arguments that the provider may see.
	Projection []byte
	// Demand is what the rule asks of an approval, should the provider want one.
	Demand   Demand
	Fallback *Fallback
}

// Advice is what one rule's provider said. It holds nothing of the arguments, so it may be logged.
type Advice struct {
	Rule     string `json:"rule"`
	Provider string `json:"provider"`
	// Choice is deny, with no confidence, if the provider failed.
	Choice     Verdict `json:"choice"`
	Confidence float64 `json:"confidence"`
	Code       Code    `json:"code"`
}

// NeedsAdvice reports whether d has providers that must be asked before its call runs with no person's look at it.
func (d *Decision) NeedsAdvice() bool {
	return d.Verdict != Deny && len(d.Advice) < len(d.Consults)
}

// Providers names those that could tighten d.
func (d *Decision) Providers() (names []string) {
	for _, consult := range d.Consults {
		names = append(names, consult.Provider)
	}
	return names
}

// Objector names the first provider that advised against d's call running unreviewed, if one did. One that failed gave no advice.
func (d *Decision) Objector() (name string, objected bool) {
	i := slices.IndexFunc(d.Advice, func(a Advice) bool { return a.Code == CodeLowConfidence || a.Code == CodeProvider && a.Choice != Allow })
	if i < 0 {
		return "", false
	}
	return d.Advice[i].Provider, true
}
