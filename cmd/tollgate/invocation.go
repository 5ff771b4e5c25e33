package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/internal/progress"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

// An invocation is one run of a command, with the flags that all commands take.
type invocation struct {
	ctx        context.Context
	args       []string
	configFlag string
	json       bool
	log        terminal.LogOptions
	help       bool
	version    bool
	commands   table
	url        string // of a remote gateway, for a reviewer's commands
	create     bool   // the command has something to store, also where no gateway has run
}

func (inv *invocation) config() (*config.Config, error) {
	path, err := config.Find(inv.configFlag)
	if err != nil {
		return nil, err
	}
	return config.Load(path)
}

var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}

// supervise prepares a command that starts servers: a signal ends the context and not the process,
// so that the servers can be stopped first. It returns a log on stderr, and what to call at the end.
func (inv *invocation) supervise(level slog.Level) (*slog.Logger, func()) {
	ctx, stop := signal.NotifyContext(inv.ctx, stopSignals...)
	inv.ctx = ctx
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed stdout or stderr is then an error, not a death
	log, flush := terminal.NewLog(progress.Beside(os.Stderr), level, inv.log)
	return log, func() {
		flush()
		stop()
	}
}

// printLine prints one line, in which no value can hide, move the cursor or start another line.
func printLine(format string, args ...any) {
	fmt.Println(terminal.Escape(fmt.Sprintf(format, args...)))
}

// printJSON prints a value on one line. Hidden characters become JSON escapes, which mean the same.
func printJSON(value any) { printLine("%s", call.Marshal(value)) }

// count writes a number with its noun.
func count[N int | int64 | uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
