package tomlfile

import (
	"maps"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A kind is a TOML type, in the words that errors use.
type kind string

const (
	kindString  kind = "a string"
	kindInteger kind = "a whole number"
	kindDecimal kind = "a decimal number"
	kindBool    kind = "true or false"
	kindDate    kind = "a date or time"
	kindList    kind = "a list"
	kindTable   kind = "a table"
)

// A Value is any TOML value, with the line of its key or, in a list, its own line.
type Value struct {
	At Position

	kind    kind
	text    string            // of a scalar; a finite number is spelled as in JSON
	items   []*Value          // of a list
	keys    []string          // of a table, in file order
	members map[string]*Value // of a table
	origin  origin
	depth   int
}

// IsTable reports whether v is a table, and so a JSON object.
func (v *Value) IsTable() bool { return v.kind == kindTable }

// Time reads a date and time with its offset, in quotes or not.
func (v *Value) Time() (_ time.Time, ok bool) {
	t, err := time.Parse(time.RFC3339, strings.ToUpper(strings.Replace(v.text, " ", "T", 1))) // TOML allows lower case, and a space for the T
	return t, err == nil
}

// JSON returns v as compact JSON with sorted keys. Numbers keep their digits and dates become strings.
// Each string value goes through rewrite, if that is not nil. What JSON cannot hold is added to errs.
func (v *Value) JSON(rewrite func(string, Position) string, errs *Errors) []byte {
	return v.appendJSON(nil, rewrite, errs)
}

func (v *Value) appendJSON(out []byte, rewrite func(string, Position) string, errs *Errors) []byte {
	quote := func(s string) {
		var err error
		if out, err = jsontext.AppendQuote(out, s); err != nil {
			errs.Addf(v.At, "this string expands to bytes that are not UTF-8: check its variables")
		}
	}
	switch {
	case v.kind == kindTable:
		out = append(out, '{')
		for i, key := range slices.Sorted(maps.Keys(v.members)) {
			if i > 0 {
				out = append(out, ',')
			}
			quote(key)
			out = v.members[key].appendJSON(append(out, ':'), rewrite, errs)
		}
		out = append(out, '}')
	case v.kind == kindList:
		out = append(out, '[')
		for i, item := range v.items {
			if i > 0 {
				out = append(out, ',')
			}
			out = item.appendJSON(out, rewrite, errs)
		}
		out = append(out, ']')
	case v.kind == kindString && rewrite != nil:
		quote(rewrite(v.text, v.At))
	case v.kind == kindString || v.kind == kindDate:
		quote(v.text)
	case strings.HasSuffix(v.text, "inf") || strings.HasSuffix(v.text, "nan"):
		errs.Addf(v.At, "JSON has no %s: write a finite number", v.text)
	default:
		out = append(out, v.text...)
	}
	return out
}

// jsonNumber respells a TOML number as JSON without passing it through a float.
func jsonNumber(text string) string {
	text = strings.TrimPrefix(strings.ReplaceAll(text, "_", ""), "+")
	if len(text) > 2 && strings.ContainsAny(text[1:2], "xob") {
		if n, ok := new(big.Int).SetString(text, 0); ok {
			return n.String()
		}
	}
	return text
}
