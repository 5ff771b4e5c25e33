//go:build !linux

package protect

func isLinkless(string) bool { return false }
