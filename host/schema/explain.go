package schema

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/tollgate-mcp/tollgate/host/call"
)

const (
	maxFaults  = 4
	maxNesting = 2 // of anyOf, whose branches are explained in turn
	maxName    = 100
	maxFault   = 400
)

// isCyclic reports whether a subschema came to depend on itself, which leaves the result undefined.
func isCyclic(e *jsonschema.ValidationError) bool {
	_, cycle := e.ErrorKind.(*kind.RefCycle)
	return cycle || slices.ContainsFunc(e.Causes, isCyclic)
}

// explain names the first few faults, each with its JSON Pointer.
func explain(e *jsonschema.ValidationError, nesting int) string {
	all := faults(nil, e)
	slices.SortStableFunc(all, func(a, b *jsonschema.ValidationError) int {
		return slices.Compare(a.InstanceLocation, b.InstanceLocation)
	})
	var texts []string
	for _, fault := range all[:min(len(all), maxFaults)] {
		texts = append(texts, call.Shorten(describe(fault, nesting), maxFault))
	}
	if len(all) > maxFaults {
		texts = append(texts, fmt.Sprintf("and %d more", len(all)-maxFaults))
	}
	return strings.Join(texts, "; ")
}

func faults(found []*jsonschema.ValidationError, e *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			found = faults(found, cause)
		}
		return found
	}
	return append(found, e)
}

func describe(e *jsonschema.ValidationError, nesting int) string {
	var pointer jsontext.Pointer
	for _, token := range e.InstanceLocation {
		pointer = pointer.AppendToken(call.Shorten(token, maxName))
	}
	place := call.Shorten(string(pointer), 2*maxName)
	if place == "" {
		place = "the arguments"
	}
	switch k := e.ErrorKind.(type) {
	case *kind.PropertyNames: // the validator does not keep its place
		return fmt.Sprintf("the name %q is not allowed", call.Shorten(k.Property, maxName))
	case *kind.AnyOf:
		if nesting == maxNesting {
			return fmt.Sprintf("%s must fit one of %d forms", place, len(e.Causes))
		}
		var branches []string
		for _, branch := range e.Causes[:min(len(e.Causes), maxFaults)] {
			branches = append(branches, strings.TrimPrefix(explain(branch, nesting+1), place+" "))
		}
		return fmt.Sprintf("%s must fit one of %d forms: (%s)", place, len(e.Causes), strings.Join(branches, ") or ("))
	}
	return place + " " + expectation(e.ErrorKind)
}

func expectation(fault jsonschema.ErrorKind) string {
	switch k := fault.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be of type %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Required:
		return "must have " + quoted(k.Missing)
	case *kind.AdditionalProperties:
		return "must not have " + quoted(slices.Sorted(slices.Values(k.Properties)))
	case *kind.Enum:
		return "must be one of " + written(k.Want)
	case *kind.Const:
		return "must be " + written(k.Want)
	case *kind.Format:
		return k.Err.Error()
	case *kind.Pattern:
		return "must match the pattern " + k.Want
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.FalseSchema, *kind.Not:
		return "must not be given like this"
	}
	return "must fit the schema: " + fault.LocalizedString(message.NewPrinter(language.English))
}

// written uses the encoder whose Number the validator takes.
func written(literal any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(literal) // it was read from JSON
	return strings.TrimSpace(text.String())
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

func quoted(names []string) string {
	var texts []string
	for _, name := range names[:min(len(names), maxFault)] {
		texts = append(texts, fmt.Sprintf("%q", call.Shorten(name, maxName)))
	}
	return strings.Join(texts, ", ")
}
