package main

import (
	"io"

	"github.com/tollgate-mcp/tollgate/host/review"
)

// showAnalysis writes each note on a line of its own, so that none can pass for a part of the request.
func showAnalysis(out io.Writer, a *review.Analysis) {
	switch {
	case a == nil:
		return
	case a.Source == review.FromModel:
		showRow(out, "analyst", "advice from the model %s, which is not trusted", a.Model)
	case a.Source == review.FromFallback:
		showRow(out, "analyst", "rule-based advice, since the model %s failed: %s", a.Model, a.Error)
	default:
		showRow(out, "analyst", "rule-based advice, from no model")
	}
	for _, part := range []struct {
		label string
		notes []string
	}{{"summary", []string{a.Summary}}, {"possibly", a.Hypotheses}, {"ask", a.Questions}, {"not known", a.Uncertainty}} {
		for _, note := range part.notes {
			showRow(out, "", "%s: %s", part.label, note)
		}
	}
}
