//go:build linux

package faults

import (
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const mebibyte = 1 << 20

func TestUpstreamKilled(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) { s.breakUpstream("die", size(2, 6)) })
}

func TestUpstreamHung(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.timeout = time.Second
		s.breakUpstream("hang", size(1, 6))
	})
}

func (s *site) breakUpstream(how string, times int) {
	s.start()
	for i := range times {
		s.pause(200 * time.Millisecond)
		e := s.load.newErrand(write)
		e.Fail = how
		if r := s.load.send(s.gateways[i%2], e, false); r.decision().Outcome != "unknown_outcome" {
			s.t.Error("want an unknown outcome, got ", r)
		}
		s.awaitService()
	}
	s.conclude()
}

// Clients ask for large answers, over HTTP and on stdio, and read none. All others must be served meanwhile.
func TestClientsThatStopReading(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		s.start()
		g := s.gateways[0]
		unread := map[int64]bool{}
		large := func() arguments {
			n := s.load.numbers.Add(1)
			unread[n] = true
			return arguments{N: n, Pad: 8 * mebibyte}
		}

		onStdio := g.command("serve")
		stdin, err := onStdio.StdinPipe()
		check(t, err)
		_, err = onStdio.StdoutPipe()
		check(t, err)
		s.spawn(onStdio)
		defer onStdio.Wait()         //nolint:errcheck // it is killed
		defer onStdio.Process.Kill() //nolint:errcheck // it may have left
		for id := range 2 {
			m := callMessage(write, large(), modernMeta())
			m["id"] = id
			_, err = stdin.Write(append(marshal(m), '\n'))
			check(t, err)
		}

		before := g.scrape()[resident]
		for range size(3, 200) {
			req := g.door.Load().agent().callRequest(write, large(), "")
			conn, err := net.Dial("tcp", req.Host)
			check(t, err)
			defer conn.Close()
			check(t, req.Write(conn))
		}
		var peak float64
		began, few := time.Now(), len(unread)/10 // which may be refused
		s.eventually(func() string {
			time.Sleep(200 * time.Millisecond)
			peak = max(peak, g.scrape()[resident])
			for _, r := range s.runs() {
				delete(unread, r.N)
			}
			if len(unread) > few || time.Since(began) < size(time.Second, 40*time.Second) {
				return fmt.Sprint(len(unread), " calls have not run")
			}
			return ""
		})
		s.checkGrowth(peak-before, 1024*mebibyte)
		s.conclude() // which also needs the gateway to let go of them as it stops
	})
}

func (s *site) checkGrowth(bytes, bound float64) {
	if s.t.Logf("memory grew by %.0f MiB", bytes/mebibyte); bytes > bound {
		s.t.Errorf("that is more than %.0f MiB", bound/mebibyte)
	}
}

// Far more slow calls come than the gateway may hold, and together they are far larger than its memory may grow.
func TestOverload(t *testing.T) {
	onEach(t, func(t *testing.T, s *site) {
		const room = 32
		s.settings = fmt.Sprintf("[http]\nmax_requests = %d", room)
		s.start()
		g, ballast := s.gateways[0], strings.Repeat("x", 100_000)
		before := g.scrape()[resident]
		var all sync.WaitGroup
		var turnedAway, cutOff atomic.Int64
		for range size(128, 1000) {
			all.Go(func() {
				for range size(2, 10) {
					e := s.load.newErrand(write)
					e.Wait, e.Ballast = 500, ballast
					if r := s.load.send(g, e, false); r.turnedAway() {
						turnedAway.Add(1)
						time.Sleep(200 * time.Millisecond)
					} else if r.err != nil { // on a busy machine, a client can be too slow with its request
						cutOff.Add(1)
					} else if !r.ran(e.N) {
						t.Error("want a result or a refusal, got ", r)
					}
				}
			})
		}
		done := make(chan struct{})
		go func() { all.Wait(); close(done) }()
		peak := metrics{}
		for flooded := true; flooded; {
			for name, value := range g.scrape() {
				peak[name] = max(peak[name], value)
			}
			select {
			case <-done:
				flooded = false
			case <-time.After(100 * time.Millisecond):
			}
		}
		if t.Logf("%d calls were turned away, and %d cut off", turnedAway.Load(), cutOff.Load()); turnedAway.Load() <= 10*cutOff.Load() {
			t.Error("too few got a refusal")
		}
		if peak["tollgate_calls_in_flight"] > room {
			t.Errorf("%v calls were in flight, with room for %d", peak["tollgate_calls_in_flight"], room)
		}
		s.checkGrowth(peak[resident]-before, 192*mebibyte)
		s.conclude()
	})
}
