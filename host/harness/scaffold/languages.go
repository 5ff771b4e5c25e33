package scaffold

import (
	"fmt"
	"slices"
	"strings"
)

// A Language is one that has an SDK.
type Language struct {
	Name   string
	Source string // the file that holds the policy
	Needs  string // what must be installed to build it

	shortNames     []string
	sdkFrom, sdkTo string
	build          string
	ignore         string // lines for .gitignore
}

var languages = []Language{{
	Name: "go", shortNames: []string{"golang"}, Source: "policy.go", sdkFrom: "go", sdkTo: "tollgate",
	Needs: "Go 1.24 or later",
	build: "GOOS=wasip1 GOARCH=wasm GOWORK=off go build -buildmode=c-shared -trimpath -buildvcs=false -o policy.wasm",
}, {
	Name: "rust", shortNames: []string{"rs"}, Source: "src/lib.rs", sdkFrom: "rust/src", sdkTo: "tollgate/src",
	Needs:  "Rust 1.87 or later, with `rustup target add wasm32-unknown-unknown`",
	build:  "cargo build --release --target-dir target && cp target/wasm32-unknown-unknown/release/policy.wasm .",
	ignore: "/target/\n",
}, {
	Name: "c", Source: "policy.c", sdkFrom: "c", sdkTo: "tollgate",
	Needs: "clang with its wasm32 target, and lld",
	// Linking with -O would run any wasm-opt on the PATH, which drops the functions' names, even with -g.
	build: "clang --target=wasm32 -O2 -Wall -Wextra -mbulk-memory -I tollgate -c policy.c &&\n" +
		"  clang --target=wasm32 -nostdlib -Wl,--no-entry -o policy.wasm policy.o",
	ignore: "/policy.o\n",
}, {
	Name: "zig", Source: "policy.zig", sdkFrom: "zig/tollgate", sdkTo: "tollgate",
	Needs: "Zig 0.15",
	build: "zig build-exe -target wasm32-freestanding -O ReleaseSafe -fno-entry -rdynamic --stack 262144 \\\n" +
		"  --dep tollgate -Mpolicy=policy.zig -Mtollgate=tollgate/root.zig",
}, {
	Name: "assemblyscript", shortNames: []string{"as", "asc", "ts"}, Source: "policy.ts", sdkFrom: "assemblyscript/tollgate", sdkTo: "tollgate",
	Needs:  "AssemblyScript 0.28: `asc` on PATH, or `npm install` in the policy's folder",
	build:  `PATH="node_modules/.bin:$PATH" asc policy.ts -O --debug --runtime stub --use abort=tollgate/index/abort -o policy.wasm`,
	ignore: "/node_modules/\n",
}}

// Names returns the full name of each language.
func Names() (names []string) {
	for _, l := range languages {
		names = append(names, l.Name)
	}
	return names
}

// Find returns the language with this full or short name, in any case.
func Find(name string) (Language, error) {
	for _, l := range languages {
		if lower := strings.ToLower(name); lower == l.Name || slices.Contains(l.shortNames, lower) {
			return l, nil
		}
	}
	return Language{}, fmt.Errorf("there is no SDK for %q: choose one of %s", name, strings.Join(Names(), ", "))
}
