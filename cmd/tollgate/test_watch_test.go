package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestWatch(t *testing.T) {
	dir := t.TempDir()
	module, err := os.ReadFile("../../host/harness/testdata/refund.wasm")
	if err != nil {
		t.Fatal(err)
	}
	write := func(name, content string) {
		// The system stamps files by a coarse clock, by which a new one could seem older than the last run.
		path := filepath.Join(dir, name)
		if err := errors.Join(os.WriteFile(path, []byte(content), 0o600), os.Chtimes(path, time.Time{}, time.Now())); err != nil {
			t.Fatal(err)
		}
	}
	const cases = "policy = './refund.wasm'\n[[cases]]\nname = 'a'\ntool = 'refund'\nwant = "
	write("a_test.toml", cases+"'allow'")

	ctx, stop := context.WithTimeout(t.Context(), 30*time.Second)
	cmd := exec.CommandContext(ctx, "tollgate", "test", "--watch", "--json", dir)
	cache := t.TempDir()
	cmd.Env = append(os.Environ(), "XDG_CACHE_HOME="+cache, "LocalAppData="+cache, "HOME="+cache)
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	defer stop()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // stop has killed it
	reports := bufio.NewScanner(out)
	await := func(want string) {
		t.Helper()
		for reports.Scan() {
			if strings.Contains(reports.Text(), want) {
				return
			}
		}
		t.Fatalf("no report had %s", want)
	}
	await("does not load")
	write("refund.wasm", string(module))
	await(`"passed":1,"failed":0`)
	write("b_test.toml", cases+"'deny'")
	await(`"passed":1,"failed":1`)
	write("b_test.toml", cases+"'allow'")
	await(`"passed":2,"failed":0`)
}
