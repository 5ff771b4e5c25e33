#!/bin/sh
# Usage: sh build.sh [FORM|all] [FOLDER]
# Writes FOLDER/FORM.wasm. The default is all forms, into build/ beside this script.
set -eu

forms="go rust c zig assemblyscript wasi rego"
here=$(dirname "$0")
mkdir -p "${2:-$here/build}"
out=$(cd "${2:-$here/build}" && pwd)
cd "$here"
sdk=../../sdk

build() {
  case $1 in
  go) GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -trimpath -buildvcs=false -o "$out/go.wasm" ./go ;;
  wasi) GOOS=wasip1 GOARCH=wasm go build -trimpath -buildvcs=false -o "$out/wasi.wasm" ./wasi ;;
  c) clang --target=wasm32 -O2 -nostdlib -mbulk-memory -Wl,--no-entry -I $sdk/c -o "$out/c.wasm" c/refunds.c ;;
  rust)
    (cd rust && cargo build --quiet --release --locked --target-dir "$out/target")
    cp "$out/target/wasm32-unknown-unknown/release/refunds.wasm" "$out/rust.wasm"
    ;;
  zig)
    zig build-exe -target wasm32-freestanding -O ReleaseSafe -fno-entry -rdynamic --stack 262144 \
      --dep tollgate -Mrefunds=zig/refunds.zig -Mtollgate=$sdk/zig/tollgate/root.zig -femit-bin="$out/zig.wasm"
    ;;
  assemblyscript)
    PATH="$sdk/assemblyscript/node_modules/.bin:$PATH" asc assemblyscript/refunds.ts -O --runtime stub \
      --use abort=$sdk/assemblyscript/tollgate/index/abort -o "$out/assemblyscript.wasm"
    ;;
  rego)
    # tollgate also loads the bundle as it is.
    opa build -t wasm -e refunds/decision -o "$out/rego.tar.gz" rego/refunds.rego
    tar -xzOPf "$out/rego.tar.gz" /policy.wasm >"$out/rego.wasm"
    ;;
  *)
    echo "there is no form $1: choose all, or one of $forms" >&2
    exit 2
    ;;
  esac
}

if [ "${1:-all}" = all ]; then
  for form in $forms; do build "$form"; done
else
  build "$1"
fi
