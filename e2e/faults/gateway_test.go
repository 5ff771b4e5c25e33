//go:build linux

package faults

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
)

// A gateway is `tollgate serve --http`, one process after another.
type gateway struct {
	*site
	binary, state string

	cmd       *exec.Cmd
	announced *bufio.Reader
	// door is nil while no process listens, so that nothing is sent to a port that another program may have taken.
	door atomic.Pointer[door]
}

// A door is the addresses of one process, and the connections to it.
type door struct {
	URL     string `json:"url"`
	Metrics string `json:"metrics"`
	client  *http.Client
	calls   atomic.Int64 // in flight
}

func (g *gateway) launch() {
	g.cmd = g.command("serve", "--http", "0", "--metrics", "0", "--json")
	stdout, err := g.cmd.StdoutPipe()
	check(g.t, err)
	g.announced = bufio.NewReader(stdout)
	g.spawn(g.cmd)
}

// spawn starts a process that cannot outlive the suite.
func (s *site) spawn(cmd *exec.Cmd) {
	stderr, err := os.OpenFile(s.dir+"/stderr", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(s.t, err)
	defer stderr.Close()
	cmd.Stderr, cmd.SysProcAttr = stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if s.disk != nil {
		check(s.t, s.disk.start(cmd))
	} else {
		check(s.t, cmd.Start())
	}
}

// await returns once the process listens.
func (g *gateway) await() {
	g.t.Helper()
	process := g.cmd.Process
	defer time.AfterFunc(patience, func() { _ = process.Kill() }).Stop()
	d := &door{client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: patience}}
	text, _ := g.announced.ReadBytes('}') // what is cut short does not parse
	if err := json.Unmarshal(text, d); err != nil {
		g.t.Fatal("the gateway did not start: ", err)
	}
	g.door.Store(d)
}

// kill is kill -9. It returns how many calls were in flight.
func (g *gateway) kill() (calls int64) {
	g.t.Helper()
	calls, state := g.end(syscall.SIGKILL)
	if state.Exited() {
		g.t.Fatal("the gateway had left by itself: ", state)
	}
	return calls
}

// stop asks the gateway to leave.
func (g *gateway) stop() {
	g.t.Helper()
	if _, state := g.end(syscall.SIGTERM); !state.Success() {
		g.t.Error("the gateway did not stop in good order: ", state)
	}
}

func (g *gateway) end(signal os.Signal) (calls int64, _ *os.ProcessState) {
	cmd := g.cmd
	if d := g.door.Swap(nil); d != nil {
		defer d.client.CloseIdleConnections()
		calls = d.calls.Load()
	}
	g.cmd = nil
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	_ = cmd.Process.Signal(signal) // the state tells more than either error
	_ = cmd.Wait()
	return calls, cmd.ProcessState
}

var crashed = regexp.MustCompile(`(?m)^(panic|fatal error):|tollgate has a bug|DATA RACE`)

func (g *gateway) close() {
	if g.cmd != nil {
		g.end(syscall.SIGKILL)
	}
	if said, _ := os.ReadFile(g.dir + "/stderr"); g == g.gateways[0] && (g.t.Failed() || crashed.Match(said)) {
		g.t.Errorf("the gateways' log:\n%s", digest(string(said)))
	}
}

var particulars = regexp.MustCompile(`time=\S+ |\bid=\S+|\d+`)

// digest keeps the first of each kind of line.
func digest(log string) (kept string) {
	seen := map[string]bool{}
	for line := range strings.Lines(log) {
		if kind := particulars.ReplaceAllString(line, ""); !seen[kind] && len(seen) < 60 {
			seen[kind], kept = true, kept+line
		}
	}
	return kept
}

// visit gets a page from the address of the metrics.
func (g *gateway) visit(path string) (status int, body string) {
	d := g.door.Load()
	res, err := d.client.Get(strings.TrimSuffix(d.Metrics, "/metrics") + path)
	check(g.t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	check(g.t, err)
	return res.StatusCode, string(text)
}

// The metrics that tell what a gateway holds.
const (
	resident    = "process_resident_memory_bytes"
	heapGoal    = "go_memstats_next_gc_bytes" // follows the live heap, without its garbage
	goroutines  = "go_goroutines"
	descriptors = "process_open_fds"
	inFlight    = "tollgate_http_requests_in_flight"
)

type metrics map[string]float64

func (g *gateway) scrape() metrics {
	values := metrics{}
	_, page := g.visit("/metrics")
	for line := range strings.Lines(page) {
		if at := strings.LastIndexByte(line, ' '); line[0] != '#' {
			var err error
			values[line[:at]], err = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64)
			check(g.t, err)
		}
	}
	for _, name := range []string{resident, heapGoal, goroutines, descriptors, inFlight} {
		if _, there := values[name]; !there {
			g.t.Fatal("there is no metric ", name)
		}
	}
	return values
}
