package main

import (
	"errors"
	"log/slog"
	"os"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/front"
)

var serveCommand = command{
	name:    "serve",
	summary: "Run the gateway on stdio",
	example: "tollgate serve -c ~/tollgate.toml",
	setup:   plain(serve),
}

func serve(inv *invocation) error {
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
	gateway, err := host.Open(inv.ctx, path, host.Options{Log: log})
	if err != nil {
		return err
	}
	return errors.Join(gateway.Serve(inv.ctx, in, out), gateway.Close())
}
