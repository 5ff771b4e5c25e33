package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/front"
)

var serveCommand = command{
	name:    "serve",
	summary: "Run the gateway on stdio",
	example: "tollgate serve -c ~/tollgate.toml",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		only := flags.String("only", "", "serve only `SERVER`, with its tools under their own names")
		return func(inv *invocation) error { return serve(inv, *only) }
	},
}

func serve(inv *invocation, only string) error {
	path, err := config.Find(inv.configFlag)
	if err != nil {
		return err
	}
	log, done := inv.supervise(slog.LevelInfo)
	defer done()
	in, restoreIn := front.Polled(os.Stdin)
	defer restoreIn()
	out, restoreOut := front.Polled(os.Stdout)
	defer restoreOut()
	gateway, err := host.Open(inv.ctx, path, host.Options{Log: log, Only: only})
	if err != nil {
		return err
	}
	return errors.Join(gateway.Serve(inv.ctx, in, out), gateway.Close())
}
