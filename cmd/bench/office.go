package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	reviewerTable = "\n[reviewers.lead]\ntoken_sha256 = %q\n"
	// writesWait has each write wait for a reviewer, and takes how long a call is held.
	writesWait = "\n[[rules]]\ntools = [\"" + wire.WriteTool + "\"]\ndecision = \"review\"\nreview = { ttl = \"1h\" }\n\n[review]\nhold = %q\n"
	// previewed shows a write's text as its preview.
	previewed = "\n[servers.echo.tools." + wire.WriteTool + ".preview]\ntool = \"" + wire.ReadTool + "\"\n" +
		"arguments = { path = { from = \"/path\" }, text = { from = \"/text\" } }\n"
)

// An office is a gateway over HTTP, with a reviewer, whose writes are answered "pending" at once.
type office struct {
	*httpGateway
	waiting []string // the ids of the requests that it was opened with
	// mark is how the text of the last of them ends.
	mark string
}

// web keeps a connection for each call in flight.
var web = &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}}

// answers keeps the growing of a buffer out of the times.
var answers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// fetch fails unless the answer has the status.
func fetch(method, url, token string, body []byte, status int) (o observation, err error) {
	req, err := http.NewRequestWithContext(cancellable, method, url, bytes.NewReader(body))
	if err != nil {
		return o, err
	}
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	start := time.Now()
	res, err := web.Do(req)
	if err != nil {
		return o, err
	}
	defer res.Body.Close()
	answer := answers.Get().(*bytes.Buffer)
	defer answers.Put(answer)
	answer.Reset()
	_, err = answer.ReadFrom(res.Body)
	o.took = time.Since(start)
	if o.out = bytes.Clone(answer.Bytes()); err == nil && res.StatusCode != status {
		err = fmt.Errorf("%s: %s: %.300s", url, res.Status, o.out)
	}
	return o, err
}

func (b *bench) openOffice(echo, more string) (*office, error) {
	token, sum := newToken()
	g, err := b.serveHTTP(echo, rest, fmt.Sprintf(writesWait+reviewerTable, "0s", sum)+more)
	if err != nil {
		return nil, err
	}
	g.site.reviewerToken = token
	return &office{httpGateway: g}, nil
}

func (o *office) url(path string) string { return "http://" + o.address + "/api/v1" + path }

// review makes a reviewer's request, which is a POST if it has a body.
func (o *office) review(path string, body []byte) (observation, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	seen, err := fetch(method, o.url(path), o.site.reviewerToken, body, http.StatusOK)
	seen.megabytes = peakMegabytes(o.pid)
	return seen, err
}

// hold makes a call that must wait.
func (o *office) hold(w *workload) (request string, id int, took time.Duration, err error) {
	id = int(o.lastID.Add(1))
	seen, err := fetch(http.MethodPost, o.url("/call"), o.token, w.with(wire.WriteTool).appendRESTCall(nil, id), http.StatusAccepted)
	answer, _ := jsontree.Parse(seen.out) // an answer with no id fails its approval
	return answer.Get("decision", "id").AsString(), id, seen.took, err
}

func (o *office) approve(request string) (observation, error) {
	seen, err := o.review("/requests/"+request+"/approve", []byte("{}"))
	if err != nil {
		return seen, err
	}
	return seen.holding(`"state":"approved"`, 1)
}

// approved makes a call, has it approved, and resumes it. It gives what approve saw, and the time of all three steps.
func (o *office) approved(w *workload, approve func(request string) (observation, error)) (approval observation, whole time.Duration, err error) {
	request, id, holding, err := o.hold(w)
	if err == nil {
		approval, err = approve(request)
	}
	if err != nil {
		return approval, 0, err
	}
	resumed, err := fetch(http.MethodPost, o.url("/resume"), o.token, fmt.Appendf(nil, `{"id":%q}`, request), http.StatusOK)
	if err != nil {
		return approval, 0, err
	}
	return approval, holding + approval.took + resumed.took, w.checkResult(id, resumed.out)
}

// approval is a task that times only the approving.
func (o *office) approval(p point, approve func(request string) (observation, error)) task {
	w := newWorkload(wire.WriteTool, project, p.amount)
	return task{p, func() (observation, error) {
		seen, _, err := o.approved(w, approve)
		o.tally = o.plus(tally{echoed: 1, held: 1})
		return seen, err
	}}
}

// load is of calls that are approved by REST as soon as they wait.
func (o *office) load(w *workload, inFlight int, length time.Duration) (sample, error) {
	before := cpuTime(o.pid)
	s, err := together(inFlight, func(int) (sample, error) {
		return repeat(length, func() (time.Duration, error) {
			_, whole, err := o.approved(w, o.approve)
			return whole, err
		})
	})
	s.cpu, s.megabytes = cpuTime(o.pid)-before, peakMegabytes(o.pid)
	o.tally = o.plus(tally{echoed: s.calls, held: s.calls})
	return s, err
}

// A queue is what waits in an office.
type queue struct {
	point
	requests, textBytes int
	diff                bool
}

var queues = []queue{
	{point{"1 waiting", "count", 1}, 1, 200, false},
	{point{"100 waiting", "count", 100}, 100, 200, false},
	{point{"1,000 waiting", "count", 1000}, 1000, 200, false},
	{point{"one of 100 kB", "size", 1e5}, 1, 1e5, false},
	{point{"one of 1 MB", "size", 1e6}, 1, 1e6, false},
	{point{"one of 10 MB", "size", 1e7}, 1, 1e7, false},
	{point{"a diff of 100 kB", "diff", 1e5}, 1, 1e5, true},
	{point{"a diff of 1 MB", "diff", 1e6}, 1, 1e6, true},
}

func (b *bench) queues() []queue {
	return slices.DeleteFunc(slices.Clone(queues), func(q queue) bool { return q.requests*q.textBytes > b.largest })
}

// fill makes the queue's calls wait.
func (o *office) fill(q queue) error {
	w := newWorkload(wire.WriteTool, project, q.textBytes)
	if q.diff {
		w = newWorkloadOf(wire.WriteTool, project, q.textBytes, unifiedDiff)
		o.echoed += q.requests // the previews
	}
	for range q.requests {
		request, id, _, err := o.hold(w)
		if err != nil {
			return err
		}
		o.waiting, o.mark = append(o.waiting, request), fmt.Sprint(wire.End, id)
		o.held++
	}
	return nil
}

// offices are opened as they are needed, and closed together.
type offices struct {
	*bench
	echo  string
	stops []func() error
}

func (all *offices) open(q queue) (*office, error) {
	more := ""
	if q.diff {
		more = previewed
	}
	o, err := all.openOffice(all.echo, more)
	if err != nil {
		return nil, err
	}
	all.stops = append(all.stops, o.stop)
	return o, o.fill(q)
}

// openWithLog has a log of so many events, all of the last day.
func (all *offices) openWithLog(events int64) (*office, error) {
	o, err := all.openOffice(all.echo, "")
	if err != nil {
		return nil, err
	}
	all.stops = append(all.stops, o.end)
	_, _, err = o.ask("tools/list", "{}") // so that the gateway has written what it will
	return o, errors.Join(err, o.site.fillLog(events, time.Now().Add(-12*time.Hour)), o.site.command("audit", "checkpoint").Run())
}

func (all *offices) close() (err error) {
	for _, stop := range all.stops {
		err = errors.Join(err, stop())
	}
	return err
}
