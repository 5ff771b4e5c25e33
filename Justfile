# List the recipes.
default:
    @just --list

# Watch three calls go through the gateway.
demo:
    go run ./cmd/tollgate demo

# Run the tests. One that needs more than Go skips, and says what it needs.
test:
    go test ./...

# Install what the tests need, and run all tests and linters.
ci:
    bash .ci/run

# Measure tollgate beside its peers. `just bench --help` lists the options.
[positional-arguments]
bench *args:
    cd cmd/bench && go run . "$@"

# Break what is around a gateway under load, with 1,000 kills on each database. Takes `-seed N` and `-run NAME`.
[positional-arguments]
faults *args:
    go test ./e2e/faults -v -count 1 -timeout 2h -skip '^TestSoak' -full "$@"

# Serve 1,000 HTTP clients for ten minutes on each database, while the config keeps changing.
[positional-arguments]
soak *args:
    go test ./e2e/faults -v -count 1 -timeout 30m -run '^TestSoak' -full "$@"

# Run the tests under the race detector, with the gateways that they start. It slows Wasm past the plugins' time limit on 10 MB.
[positional-arguments]
race *packages="./...":
    @# The standard policies view text through wider arrays than they read, which checkptr refuses. They run only as Wasm.
    CGO_ENABLED=1 go test -race -gcflags=./plugins/std=-d=checkptr=0 -timeout 1h -skip '^TestTenMegabytes' "$@"

# Look for known vulnerabilities in the code that tollgate calls. It needs the network.
vuln:
    go run golang.org/x/vuln/cmd/govulncheck@latest ./...

# Build archives, Debian packages and checksums in dist. `--targets host` builds only this machine's.
[positional-arguments]
release *args:
    go run ./cmd/release "$@"

# Rebuild the standard policies, after a change to plugins/std or sdk/go.
generate:
    go generate ./plugins

# Run every fuzz target on that many inputs.
fuzz inputs="100000":
    bash .ci/fuzz {{ inputs }}
