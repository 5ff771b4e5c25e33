package e2e

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

var heldLine = regexp.MustCompile(`waits for review.* id=(\w+)`)

// serveTelling starts a gateway that sends the request's id to joins for each call that it holds.
func (s *site) serveTelling(joins chan<- string) *gateway {
	log, stderr := io.Pipe()
	s.t.Cleanup(func() { stderr.Close() })
	go func() {
		for lines := bufio.NewScanner(log); lines.Scan(); {
			if found := heldLine.FindStringSubmatch(lines.Text()); found != nil {
				joins <- found[1]
			}
		}
	}()
	cmd := s.command("serve")
	cmd.Stderr = stderr
	g := s.start(cmd)
	g.Initialize()
	return g
}

// Several races run side by side, since each spends most of its time waiting for other processes to look.
func TestG20SixtyFourCallersInFourProcessesRaceForOneApproval(t *testing.T) {
	const callers, abreast = 64, 20
	processes, races := racers(), 1000
	if testing.Short() {
		races = 2 * abreast
	}
	s := newSite(t)
	up := s.server("up", script{Tools: tools("pay")})
	s.configure(holdAll)
	joins := make(chan string, races*callers)
	var gateways []*gateway
	for range processes {
		gateways = append(gateways, s.serveTelling(joins))
	}
	state, err := ledger.Open(t.Context(), s.storage(), nil)
	check(t, err)
	defer state.Close()

	joined := map[string]int{}
	for first := 0; first < races; first += abreast {
		var calls []mcptest.Pending
		for i := range abreast * callers {
			calls = append(calls, gateways[i%processes].BeginCall("pay", fmt.Sprintf(`{"race":%d}`, first+i/callers)))
		}
		for approved, deadline := 0, time.After(mcptest.Patience); approved < abreast; {
			select {
			case id := <-joins:
				if joined[id]++; joined[id] == callers {
					_, err := state.Approve(t.Context(), id, review.Reviewer{Name: "ana"}, "")
					check(t, err)
					approved++
				}
			case <-deadline:
				t.Fatalf("the callers of races %d and on did not all join one request each", first)
			}
		}
		for i, call := range calls {
			if got, want := mcptest.Parse(ran(t, call.Wait())).Get("/arguments/race"), fmt.Sprint(first+i/callers); got != want {
				t.Fatalf("a caller in race %s got the outcome of race %s", want, got)
			}
		}
	}
	reached := map[string]bool{}
	for _, race := range pluck(up.Calls(), "/params/arguments/race") {
		reached[race] = true
	}
	equal(t, "calls, races that reached the server, requests, and requests left",
		[]int{len(up.Calls()), len(reached), len(joined), len(s.pending())}, []int{races, races, races, 0})
}
