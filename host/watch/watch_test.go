package watch

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestChanges(t *testing.T) {
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	write := func(name, text string) error { return os.WriteFile(path(name), []byte(text), 0o600) }
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var yields atomic.Int32
		changes := Changes(ctx, func() []string { return []string{path("a")} })
		go func() {
			for range changes {
				yields.Add(1)
			}
		}()
		time.Sleep(interval / 2)
		for _, step := range []struct {
			name string
			do   func() error
			want int32
		}{
			{"nothing", func() error { return nil }, 0},
			{"a file appears", func() error { return write("a", "1") }, 1},
			{"a neighbour changes", func() error { return write("b", "2") }, 0},
			{"a rename over it", func() error { return os.Rename(path("b"), path("a")) }, 1},
			{"a slow write", func() error {
				for text := "12"; len(text) < 6; text += "3" {
					if err := write("a", text); err != nil {
						return err
					}
					time.Sleep(interval)
				}
				return nil
			}, 1},
			{"it is removed", func() error { return os.Remove(path("a")) }, 1},
		} {
			if err := step.do(); err != nil {
				t.Fatal(err)
			}
			time.Sleep(5 * interval)
			if got := yields.Swap(0); got != step.want {
				t.Errorf("%s: %d changes, want %d", step.name, got, step.want)
			}
		}
	})
}
