//go:build linux

package faults

import (
	"flag"
	"fmt"
	"io/fs"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/internal/expect"
)

var (
	full = flag.Bool("full", false, "run the full form, and not the short one")
	seed = flag.Uint64("seed", 0, "draws the faults' moments and the calls (default: 1, or a random one with -full)")
)

// shared holds the binaries, and is the home folder of every gateway.
var shared string

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "upstream" {
		serveUpstream(os.Args[2])
		return
	}
	enterOwnMounts()
	must(flag.Set("test.parallel", "4")) // most faults are spent waiting
	if flag.Parse(); *seed == 0 {
		*seed = size(1, rand.Uint64N(1e9)+1)
	}
	fmt.Printf("-seed %d\n", *seed)
	var err error
	shared, err = os.MkdirTemp("", "tollgate-faults-")
	must(err)
	defer os.RemoveAll(shared)
	m.Run()
}

// size picks a figure for the form that is running.
func size[T any](short, long T) T {
	if *full {
		return long
	}
	return short
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

var check = expect.NoError

// A build returns the path of a binary.
type build func() (string, error)

// A patch replaces text in a source file for one build, so that no release holds a hook for tests.
type patch struct{ file, old, new string }

var release build = sync.OnceValues(func() (string, error) {
	// go test keeps a result until something that the test has opened changes.
	for _, sources := range []string{"abi", "cmd/tollgate", "host", "internal", "plugins"} {
		_ = filepath.WalkDir(filepath.Join("../..", sources), func(string, fs.DirEntry, error) error { return nil })
	}
	return compile()
})

func patched(patches ...patch) build {
	return sync.OnceValues(func() (string, error) { return compile(patches...) })
}

func compile(patches ...patch) (string, error) {
	dir, err := os.MkdirTemp(shared, "build-")
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for i, p := range patches {
		original, _ := filepath.Abs(filepath.Join("../..", p.file))
		text, err := os.ReadFile(original)
		if err != nil || !strings.Contains(string(text), p.old) {
			return "", fmt.Errorf("%s no longer holds %q: mend the patch", p.file, p.old)
		}
		replace[original] = filepath.Join(dir, fmt.Sprint(i, ".go"))
		if err := os.WriteFile(replace[original], []byte(strings.ReplaceAll(string(text), p.old, p.new)), 0o600); err != nil {
			return "", err
		}
	}
	overlay, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "tollgate")
	if err := os.WriteFile(overlay, marshal(object{"Replace": replace}), 0o600); err != nil {
		return "", err
	}
	info, _ := debug.ReadBuildInfo()
	race := fmt.Sprint("-race=", slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}))
	if err := finish(exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", race, "-overlay", overlay, "-o", binary, "../../cmd/tollgate")); err != nil || patches != nil {
		return binary, err
	}
	warm := exec.Command(binary, "demo") // under the race detector, the first compile would outlast a start
	warm.Env = []string{"HOME=" + shared}
	return binary, finish(warm)
}

func finish(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w\n%s", cmd, err, out)
	}
	return nil
}

type object = map[string]any

func marshal(value any) []byte {
	text, err := json.Marshal(value)
	must(err)
	return text
}
