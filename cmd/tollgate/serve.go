package main

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/front"
)

var serveCommand = command{
	name:    "serve",
	summary: "Run the gateway on stdio, or over HTTP",
	example: "tollgate serve -c ~/tollgate.toml",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		only := flags.String("only", "", "serve only `SERVER`, with its tools under their own names")
		address := flags.String("http", "", "serve /mcp at `ADDR`: a port on loopback, or HOST:PORT")
		return func(inv *invocation) error {
			if flags.Changed("http") {
				return serve(inv, *only, func(g *host.Gateway) error { return serveHTTP(inv, g, *address) })
			}
			return serve(inv, *only, func(g *host.Gateway) error { return serveStdio(inv, g) })
		}
	},
}

func serve(inv *invocation, only string, speak func(*host.Gateway) error) error {
	path, err := config.Find(inv.configFlag)
	if err != nil {
		return err
	}
	log, done := inv.supervise(slog.LevelInfo)
	defer done()
	gateway, err := host.Open(inv.ctx, path, host.Options{Log: log, Only: only})
	if err != nil {
		return err
	}
	return errors.Join(speak(gateway), gateway.Close())
}

func serveStdio(inv *invocation, gateway *host.Gateway) error {
	in, restoreIn := front.Polled(os.Stdin)
	defer restoreIn()
	out, restoreOut := front.Polled(os.Stdout)
	defer restoreOut()
	return gateway.Serve(inv.ctx, in, out)
}

func serveHTTP(inv *invocation, gateway *host.Gateway, address string) error {
	return gateway.ListenAndServe(inv.ctx, address, func(url string) {
		if fmt.Fprintln(os.Stderr, "tollgate: listening at", url); inv.json {
			printJSON(map[string]string{"url": url})
		}
	})
}
