//go:build unix && !linux

package upstream

// tether has no means here to end a server that outlives the gateway.
func tether(int) (release func()) { return func() {} }
