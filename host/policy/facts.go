package policy

import "github.com/tollgate-mcp/tollgate/host/call"

// maxSharedFacts bounds the bytes that one decision keeps. What is asked past it is found out each time.
const maxSharedFacts = 1 << 20

// sharedFacts finds each fact out once for all the plugins of one decision, which so see the same disk.
// It ends with the decision: the next one looks again.
type sharedFacts struct {
	question call.Question
	outer    call.Witness
	answers  map[factKey][]byte
	size     int
}

type factKey struct{ name, arg string }

// sharingFacts returns q as the plugins of one decision see it.
func sharingFacts(q *call.Question) *call.Question {
	s := &sharedFacts{question: *q, outer: q.Witness, answers: map[factKey][]byte{}}
	s.question.Witness = s
	return &s.question
}

func (s *sharedFacts) Ask(name string, arg []byte, find func([]byte) ([]byte, error)) (answer []byte, err error) {
	if answer, known := s.answers[factKey{name, string(arg)}]; known {
		return answer, nil
	}
	if s.outer != nil {
		answer, err = s.outer.Ask(name, arg, find)
	} else {
		answer, err = find(arg)
	}
	if s.size += len(arg) + len(answer); err == nil && s.size <= maxSharedFacts {
		s.answers[factKey{name, string(arg)}] = answer
	}
	return answer, err
}

// Decided is told to the question's own witness, by whoever asked.
func (*sharedFacts) Decided(call.Decision) {}
