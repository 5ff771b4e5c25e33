package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/signal"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/front"
	"github.com/tollgate-mcp/tollgate/host/telemetry"
)

// defaultDrain leaves time to stop the servers within the 30 s that Kubernetes allows by default.
const defaultDrain = 25 * time.Second

var serveCommand = command{
	name:    "serve",
	summary: "Run the gateway on stdio, or over HTTP",
	example: "tollgate serve -c ~/tollgate.toml",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		var s service
		flags.StringVar(&s.Only, "only", "", "serve only `SERVER`, with its tools under their own names")
		flags.StringVar(&s.address, "http", "", "serve /mcp at `ADDR`: a port on loopback, or HOST:PORT")
		flags.StringVar(&s.Metrics, "metrics", "", "serve /metrics, /healthz and /readyz at an `ADDR` of their own, with no token")
		flags.StringVar(&s.Traces, "traces", "", "send traces to the OTLP/HTTP receiver at `URL`")
		format := flags.String("log", "text", "the log's `FORMAT`: text or json")
		flags.BoolVar(&s.logOutput, "log-output", false, "also log what servers write to stderr, which may hold arguments and secrets")
		flags.DurationVar(&s.drain, "drain", defaultDrain, "after a signal, how long running calls may go on, as a `DURATION`")
		flags.DurationVar(&s.notice, "drain-delay", 0, "after a signal, fail /readyz but take calls for `DURATION` first")
		return func(inv *invocation) error {
			if s.overHTTP, inv.log.JSON = flags.Changed("http"), *format == "json"; !inv.log.JSON && *format != "text" {
				return usagef("%q is not a format of the log: write text or json", *format)
			}
			if s.drain < 0 || s.notice < 0 {
				return usagef("a drain cannot take less than no time: give a length such as 25s")
			}
			return s.run(inv)
		}
	},
}

// A service is one run of serve.
type service struct {
	host.Options
	overHTTP      bool
	logOutput     bool
	address       string
	drain, notice time.Duration
}

func (s *service) run(inv *invocation) (err error) {
	level := slog.LevelInfo
	if s.logOutput {
		level, inv.log.ShowOutput = slog.LevelDebug, true
	}
	log, done := inv.supervise(level)
	defer done()
	defer func() {
		if err != nil && inv.log.JSON {
			log.Error("tollgate has stopped", "cause", err)
			err = errors.Join(err, errReported)
		}
	}()
	path, err := config.Find(inv.configFlag)
	if err != nil {
		return err
	}
	if s.Log = log; s.Traces != "" {
		telemetry.LogTo(log)
	}
	gateway, err := host.Open(inv.ctx, path, s.Options)
	if err != nil {
		return err
	}
	if url := gateway.MetricsURL(); url != "" {
		log.Info("serving metrics", "url", url)
	}
	serving, stop := context.WithCancel(context.WithoutCancel(inv.ctx))
	defer stop()
	defer context.AfterFunc(inv.ctx, func() {
		untilAnother, done := signal.NotifyContext(serving, stopSignals...)
		defer done()
		gateway.Drain(untilAnother, s.notice, s.drain)
		stop()
	})()
	if s.overHTTP {
		err = gateway.ListenAndServe(serving, s.address, func(url string) { s.announce(inv, url, gateway.MetricsURL()) })
	} else {
		if isTerminal(os.Stdin) && !inv.log.JSON {
			fmt.Fprintln(os.Stderr, "tollgate: waiting for MCP on stdin: have a client start this command, as `tollgate init` arranges, or add --http ADDR")
		}
		err = serveStdio(serving, gateway)
	}
	return errors.Join(err, gateway.Close())
}

func serveStdio(ctx context.Context, gateway *host.Gateway) error {
	in, restoreIn := front.Polled(os.Stdin)
	defer restoreIn()
	out, restoreOut := front.Polled(os.Stdout)
	defer restoreOut()
	return gateway.Serve(ctx, in, out)
}

func (s *service) announce(inv *invocation, url, metrics string) {
	if inv.log.JSON {
		s.Log.Info("listening", "url", url)
	} else {
		fmt.Fprintln(os.Stderr, "tollgate: listening at", url)
	}
	if urls := map[string]string{"url": url, "metrics": metrics}; inv.json {
		maps.DeleteFunc(urls, func(_, url string) bool { return url == "" })
		printJSON(urls)
	}
}
