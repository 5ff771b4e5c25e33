// Notes is an MCP server for notes, on stdio. Its code knows only notes: who may do what is in tollgate.toml.
package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/tollgate-mcp/tollgate/host"
)

//go:embed tollgate.toml
var firstConfig embed.FS

func main() {
	dir := flag.String("dir", "", "keep the config and the audit log in `FOLDER` (default: tollgate-notes in the user's config folder)")
	data := flag.String("data", "", "keep the notes in `FILE` (default: notes.json in that folder)")
	as := flag.String("as", "reader", "serve as this `PRINCIPAL` of the config: reader, writer or admin")
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := serve(ctx, *dir, *data, *as, os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "notes:", err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, dir, data, principal string, in io.Reader, out io.Writer) error {
	if dir == "" {
		base, err := os.UserConfigDir()
		if err != nil {
			return fmt.Errorf("%w: name a folder with -dir", err)
		}
		dir = filepath.Join(base, "tollgate-notes")
	}
	if err := cmp.Or(os.MkdirAll(dir, 0o700), os.CopyFS(dir, firstConfig)); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	notes := store(cmp.Or(data, filepath.Join(dir, "notes.json")))
	gateway, err := host.Open(ctx, filepath.Join(dir, "tollgate.toml"), host.Options{
		Log: slog.Default(), Tools: map[string][]host.Tool{"notes": notes.tools()},
	})
	if err != nil {
		return err
	}
	return errors.Join(gateway.As(principal).Serve(ctx, in, out), gateway.Close())
}
