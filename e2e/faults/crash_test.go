//go:build linux

package faults

import (
	"testing"
	"time"
)

// Each kill hits one of two gateways, while the other goes on.
func TestKills(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.start()
		var kills, busy, starting int
		for ; kills < size(8, 1000); kills++ {
			g := s.anyGateway()
			// The kill must find it at work, however slow the machine.
			if r := s.load.send(g, s.load.newErrand(write), false); r.refused() || r.err != nil {
				t.Fatal("after a kill: ", r)
			}
			if s.pause(120 * time.Millisecond); g.kill() > 0 {
				busy++
			}
			if g.launch(); s.rand.IntN(8) == 0 {
				s.pause(50 * time.Millisecond)
				g.kill()
				g.launch()
				starting++
			}
			g.await()
		}
		t.Logf("%d kills under load, %d of them with calls in flight, and %d more during a start", kills, busy, starting)
		s.conclude()
	})
}

func TestPowerCuts(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.cutPowerOften(size(3, 200))
		if lost := s.conclude(); *full && lost == 0 {
			t.Error("no cut lost anything, so they prove nothing")
		}
	})
}

func (s *site) cutPowerOften(cuts int) {
	s.disk, s.lossy = newDisk(s.t), true
	s.start()
	for range cuts {
		s.load.send(s.anyGateway(), s.load.newErrand(write), false)
		s.pause(200 * time.Millisecond)
		for _, g := range s.gateways {
			g.kill()
		}
		if s.postgres != nil {
			s.postgres.Crash()
			check(s.t, s.postgres.Resume())
		}
		for i, g := range s.gateways {
			if i == 0 || s.postgres != nil {
				check(s.t, s.disk.cutPower(g.state, s.rand))
			}
			g.launch()
		}
		for _, g := range s.gateways {
			g.await()
		}
	}
}
