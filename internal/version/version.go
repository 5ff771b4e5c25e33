// Package version names this build, as the Go toolchain stamped it.
package version

import (
	"runtime/debug"
	"time"
)

// String returns the module's version, or "(devel)" for a build without one.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// Time returns when the commit that was built was made, or the present for a build without one.
func Time() time.Time {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if at, err := time.Parse(time.RFC3339, setting.Value); err == nil && setting.Key == "vcs.time" {
				return at
			}
		}
	}
	return time.Now()
}
