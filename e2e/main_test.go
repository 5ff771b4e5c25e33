package e2e

import (
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/mcptest"
	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

// shared holds the binary, and is the home folder of every gateway, so that all use one compile cache.
var shared string

const sharedVariable = "TOLLGATE_TEST_SHARED"

// peers are the servers that this test binary can be: its first argument picks one, and the second is for that server.
var peers = map[string]func(string){"scripted": mcptest.Serve, "go-sdk": serveWithSDK}

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && peers[os.Args[1]] != nil {
		peers[os.Args[1]](os.Args[2])
		return
	}
	if pgtest.Rerunning() {
		shared = os.Getenv(sharedVariable)
		m.Run()
		return
	}
	var err error
	if shared, err = os.MkdirTemp("", "tollgate-e2e-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(shared)
	os.Setenv(sharedVariable, shared)
	m.Run()
}

// build returns the binary, with the standard module in its cache.
var build = sync.OnceValues(func() (string, error) {
	// go test keeps a result until something that the test has opened changes.
	for _, sources := range []string{"abi", "cmd/tollgate", "host", "internal", "plugins"} {
		_ = filepath.WalkDir(filepath.Join("..", sources), func(string, fs.DirEntry, error) error { return nil })
	}
	binary := filepath.Join(shared, "bin", "tollgate.exe") // Windows needs the suffix, and no other system minds it
	if pgtest.Rerunning() {
		return binary, nil
	}
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	warm := exec.Command(binary, "demo")
	warm.Env = environment(shared)
	for _, cmd := range []*exec.Cmd{exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", race), "-o", binary, "../cmd/tollgate"), warm} {
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%v: %w\n%s", cmd, err, out)
		}
	}
	return binary, nil
})

// environment has nothing of the user's but what programs need to start.
func environment(home string) []string {
	return []string{
		"HOME=" + home, "USERPROFILE=" + home, "LocalAppData=" + home, "AppData=" + home,
		"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"), "GORACE=atexit_sleep_ms=0",
	}
}
