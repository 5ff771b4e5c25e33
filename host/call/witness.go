package call

// A Witness sees what a decision rests on besides its Question, so that the decision can be made again.
type Witness interface {
	// Ask answers a plugin that was granted the fact. Find gives the real answer.
	Ask(name string, arg []byte, find func(arg []byte) ([]byte, error)) ([]byte, error)
	// Decided is told the decision of the rules alone.
	Decided(Decision)
}
