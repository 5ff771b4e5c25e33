package review

import (
	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
)

const analysisPayload = "analysis"

// The sources of an Analysis.
const (
	FromRules    = "rules"
	FromModel    = "model"
	FromFallback = "fallback" // the rules, since the model failed
)

// An Analysis is notes for the reviewer of a request. It rests on the projections alone, and no decision reads it.
type Analysis struct {
	Source string `json:"source"`
	// Model is the one that was asked, and Error why it is not the source.
	Model       string   `json:"model,omitzero"`
	Error       string   `json:"error,omitzero"`
	Summary     string   `json:"summary"`
	Hypotheses  []string `json:"hypotheses"`
	Uncertainty []string `json:"uncertainty"`
	Questions   []string `json:"questions"`
}

// PutAnalysis keeps notes for as long as r's arguments. The first to be put stay.
func (t Table) PutAnalysis(r *Request, a Analysis) error {
	if kept, err := t.payload(r.ID, analysisPayload); kept != nil || err != nil {
		return err
	}
	return t.putPayload(r.ID, analysisPayload, call.Marshal(a))
}

// LoadAnalysis gives an open request the notes that were put, or else those of the rules.
func (t Table) LoadAnalysis(r *Request) error {
	if !r.Open() || len(r.Demands) == 0 {
		return nil
	}
	kept, err := t.payload(r.ID, analysisPayload)
	if kept == nil {
		r.Analysis = new(r.Analyse())
		return err
	}
	return json.Unmarshal(kept, &r.Analysis, lenient)
}
