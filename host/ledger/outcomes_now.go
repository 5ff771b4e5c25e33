package ledger

// WriteOutcomes records at once the outcomes that would otherwise wait for a batch.
func (l *Ledger) WriteOutcomes() error { return l.writeOutcomes(false) }
