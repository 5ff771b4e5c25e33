//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	agents = 8
	// An agent repeats one of so many recent calls, which reach back past several faults.
	remembered = 64
)

// A load is agents and a reviewer at work on a site's gateways, and all that they have been told.
type load struct {
	*site
	stop    func()
	numbers atomic.Int64
	charges atomic.Int64

	mu     sync.Mutex
	told   told
	recent []*errand
	// failed has the last reply of each tool that was neither a result, nor a reviewer's or a limit's refusal.
	failed map[string]reply
}

// An errand is one call, however often it is sent.
type errand struct {
	tool string
	arguments
	request atomic.Pointer[string]
}

func newLoad(s *site) *load {
	return &load{site: s, told: newTold(), failed: map[string]reply{}}
}

func (l *load) begin() {
	stopAgents, stopReviewer := l.repeat(agents, l.act), l.repeat(1, l.decide)
	l.stop = func() { stopAgents(); stopReviewer() } // an agent may be waiting for a decision
	l.t.Cleanup(l.stop)
}

func (l *load) repeat(workers int, work func(*rand.Rand)) (stop func()) {
	var stopped atomic.Bool
	var all sync.WaitGroup
	for range workers {
		r := rand.New(rand.NewPCG(l.rand.Uint64(), 0))
		all.Go(func() {
			for ; !stopped.Load(); time.Sleep(time.Duration(r.IntN(20)) * time.Millisecond) {
				// While a gateway starts, no new work takes the processor from it.
				if !slices.ContainsFunc(l.gateways, func(g *gateway) bool { return g.door.Load() == nil }) {
					work(r)
				}
			}
		})
	}
	return func() { stopped.Store(true); all.Wait() }
}

func (l *load) newErrand(tool string) *errand {
	e := &errand{tool: tool, arguments: arguments{N: l.numbers.Add(1)}}
	if tool == spend || tool == search {
		e.Budget = 1 + l.charges.Add(1)/(3*budget) // so each budget is soon used up, and then pressed on
	}
	return e
}

// act makes a new call, or repeats one that is safe to repeat through all gateways at once.
func (l *load) act(r *rand.Rand) {
	l.mu.Lock()
	var old *errand
	if len(l.recent) > 0 && r.IntN(4) == 0 {
		old = l.recent[r.IntN(len(l.recent))]
	}
	l.mu.Unlock()
	if old != nil {
		l.race(old, r.IntN(4) > 0)
		return
	}
	e := l.newErrand(tools[r.IntN(len(tools))])
	if e.tool != pay && e.tool != deploy {
		l.send(l.gateways[r.IntN(len(l.gateways))], e, false)
		return
	}
	l.mu.Lock()
	l.recent = append(l.recent[max(0, len(l.recent)-remembered):], e)
	l.mu.Unlock()
	l.race(e, false)
}

func (l *load) race(e *errand, resume bool) {
	var all sync.WaitGroup
	for _, g := range l.gateways {
		all.Go(func() { l.send(g, e, resume) })
	}
	all.Wait()
}

// send makes or resumes a call, and notes the answer.
func (l *load) send(g *gateway, e *errand, resume bool) (r reply) {
	d := g.door.Load()
	if d == nil {
		return reply{err: errNoGateway}
	}
	d.calls.Add(1)
	switch request := e.request.Load(); {
	case resume && request != nil:
		r = d.agent().call("tollgate_resume", object{"id": *request}, "")
	case e.tool == pay:
		r = d.agent().call(e.tool, e.arguments, fmt.Sprintf("payment-%d", e.N))
	default:
		r = d.agent().call(e.tool, e.arguments, "")
	}
	d.calls.Add(-1)
	if id := r.decision().ID; r.decision().Verdict == "review" {
		e.request.CompareAndSwap(nil, &id)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.told.answer(e, r)
	if code := r.decision().Code; !r.ran(e.N) && code != "rejected" && code != "over_limit" {
		l.failed[e.tool] = r
	}
	return r
}

type pending struct {
	Requests []struct {
		ID          string `json:"id"`
		Projections []struct {
			Value arguments `json:"value"`
		} `json:"projections"`
	} `json:"requests"`
}

func (g *gateway) pending() (list pending) {
	if r := g.review(http.MethodGet, "/requests?state=pending&limit=16", nil); r.err == nil && r.status == http.StatusOK {
		must(json.Unmarshal(r.body, &list))
	}
	return list
}

// decide approves four calls in five. It approves no call in a second request, so none may run twice.
func (l *load) decide(r *rand.Rand) {
	g := l.gateways[r.IntN(len(l.gateways))]
	var all sync.WaitGroup // one at a time, the reviewer would fall ever further behind
	defer all.Wait()
	for _, request := range g.pending().Requests {
		l.mu.Lock()
		verb := l.told.choose(request.ID, request.Projections[0].Value.N)
		l.mu.Unlock()
		all.Go(func() {
			if g.review(http.MethodPost, "/requests/"+request.ID+"/"+verb, object{}).status == http.StatusOK {
				l.mu.Lock()
				defer l.mu.Unlock()
				l.told.decided[request.ID] = verb
			}
		})
	}
}

// awaitService returns once a new call of each kind has had its result from each gateway.
func (s *site) awaitService() {
	s.t.Helper()
	var all sync.WaitGroup
	for i, g := range s.gateways {
		for _, tool := range tools {
			all.Go(func() {
				if r, served := s.load.insist(g, tool); !served {
					s.t.Errorf("gateway %d has not served %s in %v: %v", i, tool, patience, r)
				}
			})
		}
	}
	all.Wait()
}

func (l *load) insist(g *gateway, tool string) (r reply, served bool) {
	var e *errand
	for began := time.Now(); time.Since(began) < patience; time.Sleep(20 * time.Millisecond) {
		if r.decision().Verdict != "review" {
			if e = l.newErrand(tool); e.Budget != 0 {
				e.Budget = -e.N // one of its own
			}
		}
		if r = l.send(g, e, true); r.ran(e.N) {
			return r, true
		}
	}
	return r, false
}
