//go:build !unix

package wasm

import "context"

// checkPrivate has no mode bits to go by: a folder in the user's profile inherits access for that user alone.
func checkPrivate(string) error { return nil }

// reserve leaves a guest's memory to Go's heap.
func reserve(ctx context.Context, _ int) (_ context.Context, free func(), err error) {
	return ctx, func() {}, nil
}
