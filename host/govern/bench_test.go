package govern_test

import (
	"fmt"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/stored"
)

// BenchmarkStored times an idle gateway's check of the set, and the reading of its rules after a change.
func BenchmarkStored(b *testing.B) {
	for _, n := range []int{0, 10, 1000} {
		s := newSite(b, "")
		check(b, s.Ledger.ChangePolicies(func(t stored.Table) (audit.Event, error) {
			var set stored.Set
			for i := range n {
				v := &stored.Version{Path: fmt.Sprintf("p%04d", i), Number: 1, State: stored.Ratified, Text: deny + fmt.Sprintf("tools = ['t%d']", i)}
				v.Name = v.Ref().String()
				v.Digest, set.Versions = v.Sum(), append(set.Versions, v)
				check(b, t.Put(v))
			}
			return audit.Event{Type: "filled"}, t.PutSet(set)
		}))
		b.Run(fmt.Sprint("check/", n), func(b *testing.B) {
			for b.Loop() {
				check(b, s.Ledger.ReadPolicies(func(t stored.Table) error {
					_, err := t.Set()
					return err
				}))
			}
		})
		b.Run(fmt.Sprint("read/", n), func(b *testing.B) {
			for b.Loop() {
				cfg, err := loader.AddStored(s.Ledger, s.Config, "")
				if check(b, err); len(cfg.Rules) != n {
					b.Fatalf("%d rules", len(cfg.Rules))
				}
			}
		})
	}
}
