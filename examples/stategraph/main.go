// Stategraph is a versioned JSON state with speculation and plans, over MCP. Its code decides nothing about what may be
// committed: that is for tollgate.toml and the stored policies.
package main

import (
	"context"
	_ "embed"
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

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/tollgate-mcp/tollgate/host"
)

//go:embed tollgate.toml
var firstConfig string

const httpUsers = `
[principals.agent]
token_sha256 = %q
scopes = ["policy:read", "policy:propose", "epochs:enter", "epochs:write", "sessions:enter", "sessions:write"]

[reviewers.reviewer]
token_sha256 = %q
`

func main() {
	dir := flag.String("dir", "", "keep the state, the config and the audit log in `FOLDER` (default: tollgate-stategraph in the user's config folder)")
	address := flag.String("http", "", "serve HTTP at `ADDRESS`, such as 3001, in place of stdio")
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := serve(ctx, *dir, *address, os.Stdin, os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "stategraph:", err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, dir, address string, in io.Reader, out, log io.Writer) (err error) {
	if dir == "" {
		base, err := os.UserConfigDir()
		if err != nil {
			return fmt.Errorf("%w: name a folder with -dir", err)
		}
		dir = filepath.Join(base, "tollgate-stategraph")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	config := filepath.Join(dir, "tollgate.toml")
	if err := furnish(config, address != "", log); err != nil {
		return err
	}
	g, err := openGraph(filepath.Join(dir, "graph.db"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	gateway, err := host.Open(ctx, config, host.Options{Log: slog.New(slog.NewTextHandler(log, nil)), Tools: map[string][]host.Tool{"graph": g.tools()}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gateway.Close()) }()
	if address == "" {
		return gateway.Serve(ctx, in, out)
	}
	return gateway.ListenAndServe(ctx, address, func(url string) { fmt.Fprintln(log, "listening at", url) })
}

// furnish writes the first config, and for HTTP adds an agent and a reviewer, once. It only appends, since the file is the user's to edit.
func furnish(config string, forHTTP bool, show io.Writer) (err error) {
	file, err := lockedfile.OpenFile(config, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	old, err := io.ReadAll(file)
	if err == nil && len(old) == 0 {
		_, err = file.WriteString(firstConfig)
	}
	if err != nil || !forHTTP || strings.Contains(strings.ReplaceAll(string(old), "\x00", ""), "token_sha256") { // UTF-16 too
		return err
	}
	if strings.Contains(string(old), "\x00") {
		return fmt.Errorf("%s is not UTF-8, so tokens cannot be added to it: save it as UTF-8", config)
	}
	agent, agentSum := host.NewToken()
	reviewer, reviewerSum := host.NewToken()
	if _, err = fmt.Fprintf(file, httpUsers, agentSum, reviewerSum); err == nil {
		fmt.Fprintf(show, "These are shown once. Give an agent only the first.\n  agent token:    %s\n  reviewer token: %s\n", agent, reviewer)
	}
	return err
}
