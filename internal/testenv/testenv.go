// Package testenv finds what a test needs beyond Go.
// A missing part skips the test with the reason, but fails it in CI, where nothing may be skipped.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of a program on PATH.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Missing(t, program+" is not on PATH")
	}
	return path
}

// Missing ends a test that cannot run here.
func Missing(t testing.TB, reason string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s: .ci/run must provide it", reason)
	}
	t.Skip(reason)
}

// RunAtHome runs a package's tests in a home folder of their own, where they share one cache of compiled policies.
func RunAtHome(m *testing.M) {
	home, err := os.MkdirTemp("", "tollgate-home-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(home)
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME", "LocalAppData"} {
		os.Setenv(name, home)
	}
	m.Run()
}
