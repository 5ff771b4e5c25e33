//go:build !unix

package wasm

import (
	"context"

	"github.com/tetratelabs/wazero/api"
)

// checkPrivate has no mode bits to go by: a folder in the user's profile inherits access for that user alone.
func checkPrivate(string) error { return nil }

// reserve leaves a guest's memory to Go's heap.
func reserve(ctx context.Context, _ int) (context.Context, *mapping, error) {
	return ctx, nil, nil
}

type mapping struct{}

func (*mapping) resize(api.Memory, uint64) {}
func (*mapping) unmap()                    {}
