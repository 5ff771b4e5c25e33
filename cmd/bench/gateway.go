package main

import "github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"

const many = 32

var (
	gatewaySizes = []size{{"200B", 200}, {"100kB", 100_000}}
	gatewayTools = []struct{ name, tool string }{{"read", wire.ReadTool}, {"write", wire.WriteTool}}
)

func gatewaySection(b *bench) error {
	contenders, err := b.contenders()
	if err != nil {
		return err
	}
	jobs := append(callJobs("read", wire.ReadTool), callJobs("write", wire.WriteTool)...)
	r, err := b.race(contenders, jobs, trial{key{bareFsync, "write/200B/1"}, b.fsyncs})
	if err != nil {
		return err
	}
	rows := names(contenders)
	for _, tool := range gatewayTools {
		for _, s := range gatewaySizes {
			r.printCalls(tool.name+"/"+s.name, append(rows, bareFsync), sdkProxy, "× proxy")
		}
	}
	b.publishTable("A read-only tool", rows, r.callColumns("read", gatewaySizes...)...)
	b.publishTable("Any other tool", []string{"tollgate", bareFsync}, r.callColumns("write", gatewaySizes...)...)
	b.printGoals(gatewayGoals(r, rows[len(rows)-len(b.rivals):])...)
	return nil
}

func gatewayGoals(r results, rivals []string) (goals []goal) {
	p50 := func(row, cell string) float64 { return r.latency(key{row, cell}, 0.5) }
	for _, rival := range rivals {
		for _, s := range gatewaySizes {
			cell := cellName("read", s.name, 1)
			added := func(row string) float64 { return p50(row, cell) - p50(direct, cell) }
			goals = append(goals, atMost("Added delay ÷ "+rival+"'s, "+s.String(), added("tollgate")/added(rival), 0.5))
		}
	}
	slower := func(than, cell string) float64 { return p50("tollgate", cell) / p50(than, cell) }
	busier := func(cell string) float64 { return r.rate(key{"tollgate", cell}) / r.rate(key{sdkProxy, cell}) }
	fsync := p50(bareFsync, "write/200B/1")
	added := 1e6/r.rate(key{"tollgate", "write/200B/32"}) - 1e6/r.rate(key{"tollgate", "read/200B/32"})
	return append(goals,
		atMost("p50 ÷ the proxy's, 200 B", slower(sdkProxy, "read/200B/1"), 1),
		atMost("p50 ÷ the proxy's, 100 kB", slower(sdkProxy, "read/100kB/1"), 0.2),
		atLeast("Rate ÷ the proxy's, 200 B", busier("read/200B/32"), 4),
		atLeast("Rate ÷ the proxy's, 100 kB", busier("read/100kB/32"), 4),
		atMost("p50 ÷ the relay's, 200 B", slower(stdioFloor, "read/200B/1"), 1.5),
		atMost("p50 ÷ the relay's, 100 kB", slower(stdioFloor, "read/100kB/1"), 2.5),
		atMost("What a write adds to p50, in bare fsyncs", (p50("tollgate", "write/200B/1")-p50("tollgate", "read/200B/1"))/fsync, 2),
		atLeast("A bare fsync ÷ what a write adds with 32 in flight", fsync/max(added, 1), 2),
	)
}
