//go:build linux

package faults

import (
	"bytes"
	"net/http"
	"syscall"
	"testing"
	"time"
)

// Each kill hits one of two gateways, while the other goes on.
func TestKills(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.start()
		var kills, busy, starting int
		for ; kills < size(10, 1000); kills++ {
			g := s.anyGateway()
			// The kill must find it at work, however slow the machine.
			if r := s.load.send(g, s.load.newErrand(write), false); r.refused() || r.err != nil {
				t.Fatal("after a kill: ", r)
			}
			if s.pause(80 * time.Millisecond); g.kill() > 0 {
				busy++
			}
			if g.launch(); s.rand.IntN(8) == 0 {
				s.pause(30 * time.Millisecond)
				g.kill()
				g.launch()
				starting++
			}
			g.await()
		}
		t.Logf("%d kills under load, %d of them with calls in flight, and %d more during a start", kills, busy, starting)
		if *full && busy < kills/2 {
			t.Error("most kills found the gateway idle")
		}
		s.conclude()
	})
}

// A gateway stands still, as on a machine that is suspended, maybe with the store's lock or a permit in hand.
func TestFrozenGateway(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.start()
		for range size(2, 15) {
			s.pause(100 * time.Millisecond)
			process := s.anyGateway().cmd.Process
			check(t, process.Signal(syscall.SIGSTOP))
			s.pause(size(300*time.Millisecond, 6*time.Second))
			check(t, process.Signal(syscall.SIGCONT))
			s.awaitService()
		}
		s.conclude()
	})
}

func TestPowerCuts(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.cutPowerOften(size(3, 100))
		if lost := s.conclude(); *full && lost == 0 {
			t.Error("no cut lost anything, so they prove nothing")
		}
	})
}

// No other call is made, whose flush would take the mark or the charges with it.
func TestWhatReadsLeaveOutlivesAPowerCut(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.disk, s.lossy = newDisk(t), true
		s.settings = `[[rules]]
			name = "marks"
			tools = ["read"]
			decision = "pass"
			tokens = ["has-read"]
			lasts = "1h"`
		s.open(1)
		s.load.send(s.gateways[0], s.load.newErrand(read), false)
		s.cutPower(0)
		if r := s.gateways[0].review(http.MethodGet, "/marks", nil); !bytes.Contains(r.body, []byte("has-read")) {
			t.Error("the mark is lost: ", r)
		}
		for range 2 * budget {
			e := s.load.newErrand(search)
			e.Budget = -1
			if s.load.send(s.gateways[0], e, false); e.N == budget {
				s.cutPower(0)
			}
		}
		s.load.begin()
		s.conclude()
	})
}

func (s *site) cutPowerOften(cuts int) {
	s.disk, s.lossy = newDisk(s.t), true
	s.start()
	for i := range cuts {
		s.load.send(s.anyGateway(), s.load.newErrand(write), false)
		s.pause(200 * time.Millisecond)
		s.cutPower(float64(i%2) * s.rand.Float64())
	}
}

// cutPower ends all at once, and starts it again. The system had written the given share of the unflushed pages by itself.
func (s *site) cutPower(written float64) {
	for _, g := range s.gateways {
		g.kill()
	}
	if s.postgres != nil {
		s.postgres.Crash()
		check(s.t, s.postgres.Resume())
	}
	for i, g := range s.gateways {
		if i == 0 || s.postgres != nil {
			check(s.t, s.disk.forget(g.state, func() bool { return s.rand.Float64() < written }))
		}
		g.launch()
	}
	for _, g := range s.gateways {
		g.await()
	}
}
