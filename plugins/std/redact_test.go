package main

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestTelltalesAgreeWithTheirModel(t *testing.T) {
	model := regexp.MustCompile(`(?i)passw|passphrase|secret|token|credential|authorization|cookie|(key|keys|pwd)$|^(auth|pass)$`)
	pieces := rapid.SampledFrom(strings.Fields("pass PASS w d phrase s ſ ecret to k K \u212a en ey p Auth orization coo ie credential _ я"))
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			if name := strings.Join(rapid.SliceOfN(pieces, 1, 4).Draw(t, "pieces"), ""); isTelltale(name) != model.MatchString(name) {
				t.Fatalf("%q gives %t", name, isTelltale(name))
			}
		}
	})
}
