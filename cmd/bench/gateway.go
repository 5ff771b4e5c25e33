package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

const (
	many      = 32
	bareFsync = "bare-fsync"
)

var (
	gatewaySizes = []size{{"200B", 200}, {"100kB", 100_000}}
	gatewayTools = []struct{ name, tool string }{{"read", wire.ReadTool}, {"write", wire.WriteTool}}
)

const gatewayMethod = `
## Calls through a gateway

A client calls an echo server on stdio, and the text travels both ways. All processes share the machine's cores.
A cell is TOOL/TEXT/IN FLIGHT, and only the tool "read" is marked read-only. CPU is the time that the contender's
own process spends on a call; for "direct", that is the echo server.

| Through | Is |
|---|---|
| relay | A copy of bytes each way: the floor |
| go-sdk-proxy | The MCP go-sdk's client and server, with no policy and no log |
| tollgate | The real binary with a Go policy and the audit on. Afterwards its log must verify, and hold every call |
| bare-fsync | 4 KiB written over a file beside tollgate's state, and flushed: the floor for a write |
`

func cellName(tool, size string, inFlight int) string {
	return fmt.Sprintf("%s/%s/%d", tool, size, inFlight)
}

func gatewaySection(b *bench) (err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // keeps the load generator's collector off the cores
	contenders, err := b.contenders()
	if err != nil {
		return err
	}
	echo, err := buildStandin("echo")
	if err != nil {
		return err
	}
	var rows []string
	var clients []*client
	for _, contender := range contenders {
		c, stop, startErr := contender.start(b, echo)
		if startErr != nil {
			return fmt.Errorf("%s: %w", contender.name, startErr)
		}
		defer func() { err = errors.Join(err, stop()) }()
		rows, clients = append(rows, contender.name), append(clients, c)
	}
	var trials []trial
	for _, tool := range gatewayTools {
		for _, s := range gatewaySizes {
			w := newWorkload(tool.tool, project, s.bytes)
			for _, inFlight := range []int{1, many} {
				for i, c := range clients {
					trials = append(trials, trial{key{rows[i], cellName(tool.name, s.name, inFlight)},
						func(length time.Duration) (sample, error) { return c.load(w, inFlight, length) }})
				}
			}
		}
	}
	r, err := b.interleave(append(trials, trial{key{bareFsync, "write/200B/1"}, b.fsyncs}))
	if err != nil {
		return err
	}
	printGateway(r, append(rows, bareFsync))
	return nil
}

func printGateway(r results, rows []string) {
	const proxy = "go-sdk-proxy"
	fmt.Print(gatewayMethod)
	for _, tool := range gatewayTools {
		for _, s := range gatewaySizes {
			r.printCalls(tool.name+"/"+s.name, rows, proxy, "× proxy")
		}
	}
	p50 := func(row, cell string) float64 { return r.latency(key{row, cell}, 0.5) }
	slower := func(cell string) float64 { return p50("tollgate", cell) / p50(proxy, cell) }
	busier := func(cell string) float64 { return r.rate(key{"tollgate", cell}) / r.rate(key{proxy, cell}) }
	fsync := p50(bareFsync, "write/200B/1")
	added := 1e6/r.rate(key{"tollgate", "write/200B/32"}) - 1e6/r.rate(key{"tollgate", "read/200B/32"})
	printGoals(
		atMost("p50 ÷ the proxy's, read/200B/1", slower("read/200B/1"), 1),
		atMost("p50 ÷ the proxy's, read/100kB/1", slower("read/100kB/1"), 0.2),
		atLeast("Calls a second ÷ the proxy's, read/200B/32", busier("read/200B/32"), 4),
		atLeast("Calls a second ÷ the proxy's, read/100kB/32", busier("read/100kB/32"), 4),
		atMost("A write adds one fsync: its p50 less a read's, in bare fsyncs", (p50("tollgate", "write/200B/1")-p50("tollgate", "read/200B/1"))/fsync, 2),
		atLeast("Writes share it: a bare fsync ÷ the time that a write adds with 32 in flight", fsync/max(added, 1), 2),
	)
}

// fsyncs writes in place, as a write-ahead log does once it has reached its size.
func (b *bench) fsyncs(length time.Duration) (sample, error) {
	file, err := os.OpenFile(filepath.Join(b.dir, "fsync"), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return sample{}, err
	}
	defer file.Close()
	page := make([]byte, 4096)
	return repeat(length, func() (time.Duration, error) {
		page[0]++
		start := time.Now()
		_, err := file.WriteAt(page, 0)
		err = errors.Join(err, file.Sync())
		return time.Since(start), err
	})
}
