// Lab is an approval gateway to try things on: seven simulated tools, scored by risk, with nine scenarios and three drills.
// Every decision, approval and record is tollgate's, by tollgate.toml.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	port := flag.String("port", "0", "the port on loopback; 0 picks a free one")
	stdio := flag.Bool("stdio", false, "speak MCP on stdin and stdout, in place of the prompt")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *port, *stdio, os.Stdin, os.Stdout, os.Stderr)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		os.Exit(1)
	}
}

// run keeps a new lab open until in or ctx ends, and leaves nothing behind.
func run(ctx context.Context, port string, stdio bool, in io.Reader, out, diagnostics io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "tollgate-lab-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	l, err := open(ctx, dir, slog.New(slog.NewTextHandler(diagnostics, &slog.HandlerOptions{Level: slog.LevelWarn})))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	listening, served := make(chan string, 1), make(chan error, 1)
	go func() { served <- l.ListenAndServe(ctx, port, func(url string) { listening <- url }) }()
	select {
	case err := <-served:
		return err
	case url := <-listening:
		defer func() { stop(); err = errors.Join(err, <-served) }()
		if stdio {
			return errors.Join(l.links(ctx, diagnostics), l.As(agent).Serve(ctx, in, out))
		}
		fmt.Fprintf(out, "MCP is at %s, with the bearer token %s\n\n", url, l.tokens[agent])
		return l.prompt(ctx, in, out)
	}
}
