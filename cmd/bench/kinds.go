package main

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host"
)

var (
	flushed = adapted(contender{"flushed", guarded("")}, func(c caller, w *workload, inFlight int, length time.Duration) (sample, error) {
		return c.load(w.with(wire.WriteTool), inFlight, length)
	})
	counted  = contender{"limited", limited("/path")}
	approved = contender{"approved", func(b *bench, echo string) (caller, func() error, error) {
		o, err := b.openOffice(echo, "")
		return o, func() error { return o.stop() }, err
	}}
	fromGo = contender{"go-api", inProcess}
)

func kindsSection(b *bench) error {
	contenders := []contender{relayed, fsynced, flushed, counted, fromGo, httpRelayed, approved}
	return b.brief(6, 2*slowCell).measureParts(bySize(b.within(sizePoints("", wideSizes)), contenders), byInFlight(contenders),
		memoryBySize(b.within(sizePoints("", wideSizes[2:])), relayed, flushed, counted, approved))
}

// inProcess opens the gateway of a guarded site in this process.
func inProcess(b *bench, echo string) (caller, func() error, error) {
	s, err := b.newGuardedSite(echo, "")
	if err != nil {
		return nil, nil, err
	}
	gateway, err := host.Open(cancellable, filepath.Join(s.home, "tollgate.toml"), host.Options{})
	if err != nil {
		return nil, nil, err
	}
	var made tally
	load := func(w *workload, inFlight int, length time.Duration) (sample, error) {
		sum, err := together(inFlight, func(i int) (sample, error) {
			id := made.echoed + i
			return repeat(length, func() (time.Duration, error) {
				id += inFlight
				arguments, start := json.RawMessage(w.arguments(id)), time.Now()
				result, err := gateway.As("local").Call(cancellable, w.tool, arguments)
				if took := time.Since(start); err == nil {
					return took, w.checkResult(id, append(append([]byte(`{"result":`), result.JSON...), '}'))
				}
				return 0, err
			})
		})
		made.echoed += sum.calls
		return sum, err
	}
	return callerFunc(load), func() error { return errors.Join(gateway.Close(), s.checkAudit(made)) }, nil
}
