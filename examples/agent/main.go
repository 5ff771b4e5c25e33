// Agent is a planner loop, a skill registry and a router, over MCP and HTTP. Its code decides nothing about what may run:
// each action goes through the gateway, under config/tollgate.toml.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tollgate-mcp/tollgate/host"
)

func main() {
	dir := flag.String("dir", "", "keep the config and the audit log in `FOLDER` (default: tollgate-agent in the user's config folder)")
	root := flag.String("root", ".", "let the loop work in `FOLDER`")
	address := flag.String("http", "", "serve HTTP at `ADDRESS`, such as 8000, in place of MCP on stdio")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: agent [FLAGS] [showcase | evaluate]")
		flag.PrintDefaults()
	}
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var err error
	switch strings.Join(flag.Args(), " ") {
	case "":
		err = serve(ctx, home(*dir), *root, *address, os.Stdin, os.Stdout, os.Stderr)
	case "showcase":
		err = showcase(ctx, os.Stdout)
	case "evaluate":
		err = evaluate(ctx, chooser(), os.Stdout)
	default:
		flag.Usage()
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "agent:", err)
		os.Exit(1)
	}
}

// chooser returns JEV if there is a key. Its failures are never covered up by the keywords.
func chooser() host.Provider {
	if key := strings.TrimSpace(os.Getenv("JEV_API_KEY")); key != "" {
		return host.JEV{Key: key}
	}
	return keywordChooser{}
}

func serve(ctx context.Context, h home, root, address string, in io.Reader, out, log io.Writer) (err error) {
	if h == "" {
		base, err := os.UserConfigDir()
		if err != nil {
			return fmt.Errorf("%w: name a folder with -dir", err)
		}
		h = home(filepath.Join(base, "tollgate-agent"))
	}
	a := newAgent(chooser(), summarize)
	_, withJEV := a.chooser.(host.JEV)
	if err = h.furnish(withJEV); err == nil && address != "" {
		err = h.addTokens(log)
	}
	if err != nil {
		return err
	}
	gateway, err := a.open(ctx, h, root, host.Options{Log: slog.New(slog.NewTextHandler(log, nil))})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Close()) }()
	if address == "" {
		return gateway.Serve(ctx, in, out)
	}
	return gateway.ListenAndServe(ctx, address, func(url string) { fmt.Fprintln(log, "listening at", strings.TrimSuffix(url, "/mcp")) }, a.routes()...)
}

// open puts the agent behind a gateway.
func (a *agent) open(ctx context.Context, h home, root string, options host.Options) (*host.Gateway, error) {
	root, err := filepath.Abs(root)
	if err := cmp.Or(err, os.Setenv("AGENT_ROOT", root)); err != nil {
		return nil, err
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is no folder to work in: name one with -root", root)
	}
	options.Tools = map[string][]host.Tool{"agent": a.tools()}
	return host.Open(ctx, h.config(), options)
}
