package main

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

func BenchmarkDecide(b *testing.B) {
	for _, e := range engines {
		b.Run(e.name, func(b *testing.B) {
			decide, root, release, err := e.open()
			if errors.Is(err, exec.ErrNotFound) {
				testenv.Missing(b, err.Error())
			} else if err != nil {
				b.Fatal(err)
			}
			defer release()
			for _, s := range decideSizes {
				b.Run(s.name, func(b *testing.B) {
					c := cycle{decide: decide, inputs: makeInputs(root, s.bytes)}
					if _, err := c.run(1); err != nil { // one call of each kind warms up
						b.Fatal(err)
					}
					b.ReportAllocs()
					for b.Loop() {
						if err := c.step(); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		})
	}
}

func TestInputs(t *testing.T) {
	for _, s := range decideSizes {
		allowed, paths := 0, map[string]bool{}
		for _, in := range makeInputs(project, s.bytes) {
			params, err := jsontree.Parse(in.json)
			if err != nil || len(in.json) != s.bytes {
				t.Fatalf("%d bytes, %v: %.200s", len(in.json), err, in.json)
			}
			path := params.Get("arguments", "path").AsString()
			paths[path] = true
			if in.allowed != (params.Get("name").AsString() != "delete_file" && strings.HasPrefix(path, project+"/") && !strings.Contains(path, "..")) {
				t.Errorf("allowed is %t for %.200s", in.allowed, in.json)
			}
			if in.allowed {
				allowed++
			}
		}
		if allowed != inputCount/2 || len(paths) != inputCount {
			t.Errorf("%s: %d allowed and %d paths in %d inputs", s.name, allowed, len(paths), inputCount)
		}
	}
}

func TestShortestTurnCatchesAFixedVerdict(t *testing.T) {
	for _, verdict := range []bool{false, true} {
		c := cycle{decide: func([]byte) (bool, error) { return verdict, nil }, inputs: makeInputs(project, 150)}
		if _, err := c.run(1); err == nil {
			t.Errorf("an engine that always says %t passes", verdict)
		}
	}
}
