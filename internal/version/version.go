// Package version names this build, as the Go toolchain stamped it.
package version

import "runtime/debug"

// String returns the module's version, or "(devel)" for a build without one.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
