package ledger

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
)

const (
	processes  = 4
	callers    = 16
	floodCalls = 100
)

var raceRounds = flag.Int("rounds", 25, "how often processes race for one approval")

// TestProcess is the other process. For each line of input, all its callers do what the line says.
func TestProcess(t *testing.T) {
	dir := os.Getenv("LEDGER_TEST_STATE")
	if dir == "" {
		t.Skip("runs only as a child of other tests")
	}
	g := start(t, dir)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var all sync.WaitGroup
		for range callers {
			all.Go(func() {
				if lines.Text() == "flood" {
					fmt.Println(g.flood())
				} else {
					fmt.Println(g.race(ticket(writeTool, lines.Text())))
				}
			})
		}
		all.Wait()
	}
}

func (g *gateway) flood() error {
	for range floodCalls {
		t := ticket(readTool, `{}`)
		if _, err := g.Admit(g.t.Context(), t, allow); err != nil {
			return err
		}
		if err := g.Finish(t, call.Executed, done); err != nil {
			return err
		}
	}
	return nil
}

// race prints the request that t joins, and returns how t came by which answer.
func (g *gateway) race(t *Ticket) string {
	a, _ := g.Admit(g.t.Context(), t, ask)
	fmt.Println(a.Notice.ID)
	g.Await(g.t.Context(), t)
	switch a, err := g.pass(g.t.Context(), t, ask); a.State {
	case Permitted:
		return fmt.Sprint("ran ", t.ID(), " ", g.Finish(t, call.Executed, call.Answer{JSON: []byte(t.ID())}))
	case Shared:
		return fmt.Sprint("shared ", string(a.Answer.JSON), " ", err)
	default:
		return fmt.Sprint(a, err)
	}
}

type child struct {
	*exec.Cmd
	in  io.WriteCloser
	out *bufio.Scanner
}

type children []child

func spawn(t *testing.T, dir string) (all children) {
	storage(t, dir)
	for range processes {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestProcess$")
		cmd.Env, cmd.Stderr = append(os.Environ(), "LEDGER_TEST_STATE="+dir), os.Stderr
		in, err := cmd.StdinPipe()
		check(t, err)
		out, err := cmd.StdoutPipe()
		check(t, err)
		check(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
		all = append(all, child{cmd, in, bufio.NewScanner(out)})
	}
	return all
}

func (all children) say(line string) {
	for _, c := range all {
		fmt.Fprintln(c.in, line)
	}
}

// hear counts one line from each caller.
func (all children) hear() map[string]int {
	heard := map[string]int{}
	for _, c := range all {
		for i := 0; i < callers && c.out.Scan(); i++ {
			heard[c.out.Text()]++
		}
	}
	return heard
}

func (all children) end(t *testing.T) {
	for _, c := range all {
		c.in.Close()
		check(t, c.Wait())
	}
}

func TestProcessesStartTogetherAndWriteOneChain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	all := spawn(t, dir)
	all.say("flood")
	if heard := all.hear(); heard["<nil>"] != processes*callers {
		t.Fatal(heard)
	}
	all.end(t)
	if n := len(start(t, dir).events()); n != 2*processes*callers*floodCalls {
		t.Fatalf("%d events", n)
	}
}

func TestProcessesRaceForOneApproval(t *testing.T) {
	rounds := *raceRounds
	g := start(t, t.TempDir())
	all := spawn(t, g.dir)
	for round := range rounds {
		all.say(fmt.Sprintf(`{"round":%d}`, round))
		requests := all.hear()
		if len(requests) != 1 {
			t.Fatal(requests)
		}
		for id := range requests {
			g.approve(id)
		}
		heard, winner := all.hear(), ""
		for line := range heard {
			if rest, ok := strings.CutPrefix(line, "ran "); ok {
				winner = rest
			}
		}
		if heard["ran "+winner] != 1 || heard["shared "+winner] != processes*callers-1 {
			t.Fatal(heard)
		}
	}
	all.end(t)
	if n := len(g.events()); n != rounds*(2*processes*callers+2) {
		t.Fatalf("%d events", n)
	}
}

func TestKilledProcessesLeaveAValidChain(t *testing.T) {
	g := start(t, t.TempDir())
	all := spawn(t, g.dir)
	all.say("flood\nflood\nflood\nflood")
	all.hear()
	for _, c := range all {
		check(t, c.Process.Kill())
	}
	check(t, g.Record(t.Context(), "started", map[string]int{"rules": 1}))
	decisions, details := 0, []byte{}
	for _, e := range g.events() {
		if details = append(details, e.Details...); e.Type == audit.Decision {
			decisions++
		}
	}
	if decisions < processes*callers*floodCalls || !bytes.Equal(details, []byte(`{"rules":1}`)) {
		t.Fatal(decisions, string(details))
	}
}
