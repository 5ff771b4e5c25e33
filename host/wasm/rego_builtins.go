package wasm

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/abi"
)

// A builtin is one that OPA leaves to the host. It returns the address of its value, or 0 for undefined.
type builtin struct {
	arity int
	do    func(h *heap, args []term) uint32
}

var regoBuiltins = map[string]builtin{
	"sprintf":        {2, (*heap).sprintf},
	"internal.print": {1, func(h *heap, args []term) uint32 { h.print("", args[0].items); return 0 }},
	"time.now_ns":    {0, func(h *heap, _ []term) uint32 { return h.integer(h.question.Time.Unix() * 1e9) }},
}

var regoImports = func() map[string]hostFunction {
	imports := map[string]hostFunction{
		"opa_abort": {signature{"i", ""}, func(r *run, s []uint64) { panic(r.trapped(fmt.Sprintf("%.200q", r.terminated(s[0])))) }},
	}
	for arity := range 5 {
		// The parameters are the built-in's id, an unused one, and its arguments.
		imports[fmt.Sprint("opa_builtin", arity)] = hostFunction{signature{strings.Repeat("i", 2+arity), "i"}, func(r *run, s []uint64) {
			s[0] = uint64(r.callBuiltin(uint32(s[0]), s[2:2+arity]))
		}}
	}
	return imports
}()

func (r *run) callBuiltin(id uint32, addresses []uint64) uint32 {
	h, b := r.evaluating, r.program.flavour.(*rego).builtins[id]
	if h == nil || b.do == nil || b.arity != len(addresses) {
		misuse("it called a built-in that it did not declare, or outside eval: build it again with opa")
	}
	r.evaluating = nil // a built-in calls opa_malloc, which wazero cannot enter twice
	args := make([]term, len(addresses))
	for i, address := range addresses {
		args[i] = h.term(uint32(address))
	}
	result := b.do(h, args)
	r.evaluating = h
	return result
}

// wideVerb finds a width or precision that may be over 999. Go's fmt takes neither past ten million.
var wideVerb = regexp.MustCompile(`%[^a-zA-Z]*(\*|\d{4})`)

// sprintf is Go's, as in OPA, with numbers and strings as themselves and all else as Rego source.
func (h *heap) sprintf(args []term) uint32 {
	format, longest := args[0].text, 0
	if args[0].kind != opaString || args[1].kind != opaArray {
		return 0
	}
	values := make([]any, len(args[1].items))
	for i, item := range args[1].items {
		text := item.bare()
		values[i], longest = text, max(longest, len(text))
		if item.kind != opaNumber {
			continue
		}
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			values[i] = int(n)
		} else if !strings.ContainsAny(text, ".eE") {
			values[i] = h.rational(text).Num()
		} else if f, err := strconv.ParseFloat(text, 64); err == nil {
			values[i] = f
		}
	}
	padding := 2_000
	if wideVerb.MatchString(format) {
		padding = 20_000_000
	}
	most := strings.Count(format, "%") * (longest + padding)
	h.mustFit(most)
	h.charge(most / abi.CopyBytes)
	return h.string(fmt.Appendf(nil, format, values...))
}

// rational returns a number exactly, which takes time by the square of its digits, written or implied.
func (h *heap) rational(number string) *big.Rat {
	_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	implied, _ := strconv.ParseInt(exponent, 10, 32)
	digits := len(number) + int(max(implied, -implied))
	const maxDigits = 10_000
	if digits <= maxDigits && strings.Trim(number, "0123456789+-.eE") == "" {
		h.charge(fuelValue*10 + digits*digits/64)
		if n, ok := new(big.Rat).SetString(number); ok {
			return n
		}
	}
	panic(faultf(CodeBadABIUse, "the policy was given %.40q, which is not a number of at most %d digits when written out: send a shorter one", number, maxDigits))
}

// print logs a line for each way to pick one value for every operand. OPA's compiler makes each operand a set.
func (h *heap) print(line string, operands []term) {
	h.charge(fuelValue + abi.FuelText*len(line))
	switch {
	case len(operands) == 0:
		h.writeLog([]byte(strings.TrimPrefix(line, " ")+"\n"), false)
	case len(line) > maxLog:
		h.print(line, nil)
	case operands[0].kind != opaSet:
		h.print(line+" "+operands[0].bare(), operands[1:])
	case operands[0].items == nil:
		h.print(line+" <undefined>", operands[1:])
	default:
		for _, item := range operands[0].items {
			h.print(line+" "+item.bare(), operands[1:])
		}
	}
}
