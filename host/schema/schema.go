// Package schema checks a call's arguments against its tool's input schema, so that a model can correct itself.
//
// But for Exact and CheckCase, it errs in one direction only: what it cannot decide, or what servers decide differently, passes. So it is no guard,
// and a policy must check the types of what it reads. The validator never sees a server's schema,
// only the part that is certain, rewritten in one dialect with nothing to fetch.
package schema

import (
	"errors"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// A check is given up after patience, and patiencePerValue for each value in the arguments.
// Only a schema that takes exponential time comes near that.
const (
	patience         = 100 * time.Millisecond
	patiencePerValue = 2 * time.Microsecond
	// untimedSteps are enough for a typical call, which then never reads the clock.
	untimedSteps = 32
)

// A Schema is safe for concurrent use.
type Schema struct {
	plain *plain
	root  func() *jsonschema.Schema // compiled when a call first needs it; nil if it cannot be
	// longString is a length past which no spelling of a string equals one in the schema.
	longString int

	mu      sync.Mutex // the validator passes no context to its hooks
	running check
}

type check struct {
	instance
	steps    int
	allowed  time.Duration
	deadline time.Time
}

// Compile never fails and fetches nothing. A schema that is absent or unusable accepts everything.
func Compile(inputSchema jsontree.Value) *Schema {
	const location = "tollgate:///input"
	s, compiler := &Schema{}, jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.AssertFormat() // a format is the one hook that runs before a subschema's parts do
	textual := map[string]bool{}
	r := newRewriter(inputSchema, func(name string, rules textRules) {
		textual[name] = rules.any()
		compiler.RegisterFormat(&jsonschema.Format{Name: name, Validate: func(v any) error { return s.step(&rules, v) }})
	})
	document := r.document()
	s.plain = readPlain(document, textual)
	s.root = sync.OnceValue(func() (root *jsonschema.Schema) {
		if compiler.AddResource(location, document) == nil {
			root, _ = compiler.Compile(location)
		}
		return root
	})
	s.longString = max(256, len(`\u0000`)*r.longestLiteral)
	return s
}

// Check says what is wrong with the arguments, in under 2 kB, and quotes none of their values.
func (s *Schema) Check(arguments jsontree.Value) error {
	if s.plain.passes(arguments) || s.root() == nil {
		return nil
	}
	in := instance{longString: s.longString}
	value := in.read(arguments, 1)
	if in.unreadable {
		return nil
	}
	fault, found := errors.AsType[*jsonschema.ValidationError](s.validate(value, check{
		instance: in, allowed: patience + time.Duration(arguments.Span())*patiencePerValue,
	}))
	if !found || isCyclic(fault) {
		return nil
	}
	return errors.New(explain(fault, 0))
}

func (s *Schema) validate(value any, c check) error {
	s.mu.Lock()
	defer func() {
		_ = recover() // the check has been given up, and returns nil
		s.running = check{}
		s.mu.Unlock()
	}()
	s.running = c
	return s.root().Validate(value)
}

// step runs each time that a subschema is applied to a value.
func (s *Schema) step(rules *textRules, value any) error {
	c := &s.running
	if c.steps++; c.steps > untimedSteps || rules.pattern != nil {
		if now := time.Now(); c.deadline.IsZero() {
			c.deadline = now.Add(c.allowed)
		} else if now.After(c.deadline) {
			panic("out of time") // the validator has no other way out
		}
	}
	if text, ok := value.(string); ok && rules.any() {
		return rules.check(c.text(text))
	}
	return nil
}
