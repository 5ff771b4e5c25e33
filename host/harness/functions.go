package harness

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/tollgate-mcp/tollgate/host/wasm"
)

const namesRemedy = "the module has no function names: to see its own functions, build it with them (clang: link without -O; asc: --debug; Go: no -s)"

// A Function is what has run of one function of a module.
type Function struct {
	Name      string `json:"name"`
	Blocks    int    `json:"blocks,omitzero"`
	BlocksRun int    `json:"blocks_run,omitzero"`
	Fuel      int64  `json:"fuel"`
}

func (f Function) named() bool { return f.Blocks > 0 && !strings.HasPrefix(f.Name, "$") }

func profile(module *wasm.Module) (functions []Function) {
	const maxLength = 10 // as a power of two
	for _, f := range module.Profile() {
		name := f.Name
		if len(name) < 1<<maxLength {
			name = demangle.Filter(name, demangle.NoParams, demangle.MaxLength(maxLength))
		}
		functions = append(functions, Function{name, f.Blocks, f.BlocksRun, f.Fuel})
	}
	return functions
}

// borrowed matches the names of what comes with a language or an SDK.
var borrowed = regexp.MustCompile(`^[<&]*(` + strings.Join([]string{
	`__|_initialize$|_start$|(.*/)?tollgate[_./:[]|tg_|(root|arena|host|Value|Number)\.`,                          // the linker, and the SDKs
	`(core|alloc|std|dlmalloc|compiler_builtins)(::|\[)|rust_|dyn (core|alloc|std)::|[^ ]+ as (core|alloc|std)::`, // Rust
	`(mem|fmt|math|ascii|unicode|heap|debug|builtin|std|start|compiler_rt|Io|hash|sort|array_list|hash_map)\.`,    // Zig
	`~|start:~`, // AssemblyScript
	`(mem(cpy|set|move|cmp|chr)|str(n?len|n?cmp|n?cpy|r?chr|str)|(dl)?(malloc|calloc|realloc|free)|abort|sbrk)$`, // C
	`(opa|mpd)_`, // Rego
}, "|") + `)`)

// authored leaves out the functions of the language's runtime and the SDK, as far as their names tell.
func authored(functions []Function) []Function {
	isGo := slices.ContainsFunc(functions, func(f Function) bool { return f.Name == "runtime.mallocgc" })
	return slices.DeleteFunc(functions, func(f Function) bool {
		if isGo {
			return !strings.HasPrefix(f.Name, "main.") || f.Name == "main.main" // which a library never runs
		}
		return borrowed.MatchString(f.Name) && !strings.HasPrefix(f.Name, "tg_export_") // the body of a TG_EXPORT
	})
}
