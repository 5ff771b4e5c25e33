package upstream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"time"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/internal/rpc"
)

// grace is how long a child gets to leave by itself, and then again after it is asked to.
// Both together stay under the 2 s that clients give the gateway between their own signals.
const grace = 750 * time.Millisecond

// A child is a server in a process tree of its own, reached through its stdin and stdout.
type child struct {
	client
	tree   *processTree
	stdin  *os.File
	exited chan struct{}
}

// StartChild starts the configured command and shakes hands with it.
func StartChild(ctx context.Context, server *config.Server, events Events, log *slog.Logger) (Server, error) {
	log = log.With("server", server.Name)
	cmd := exec.Command(server.Command, server.Args...)
	cmd.Env, cmd.Dir = server.Environ(), server.Dir
	stderr := &stderrLog{log: log}
	cmd.Stderr, cmd.WaitDelay = stderr, grace/4 // a grandchild may keep stderr open

	// These pipes are not exec's, which Wait closes with the last answers still unread.
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	cmd.Stdin, cmd.Stdout = childIn, childOut
	var tree *processTree
	err := errors.Join(inErr, outErr)
	if err == nil {
		rpc.Widen(stdin)
		rpc.Widen(stdout)
		tree, err = startTree(cmd)
	}
	childIn.Close()
	childOut.Close()
	if err != nil {
		stdin.Close()
		stdout.Close()
		return nil, fmt.Errorf("it could not be started (%w): check its `command` and `cwd`", err)
	}

	c := &child{tree: tree, stdin: stdin, exited: make(chan struct{})}
	c.session = newSession(rpc.NewWriter(stdin), log, events.ToolsChanged)
	go func() {
		_ = cmd.Wait() // ProcessState has all that matters
		tree.kill()    // whatever it left behind
		// A process that escaped the tree must not keep the reader waiting.
		time.AfterFunc(grace, func() { stdout.Close() })
		close(c.exited)
	}()
	go func() {
		c.read(stdout)
		c.stop()
		events.Lost(fmt.Errorf("it ended (%v)%s", cmd.ProcessState, stderr.ending()))
	}()
	if err := c.handshake(ctx); err != nil {
		c.stop()
		return nil, fmt.Errorf("%w (%v)%s", err, cmd.ProcessState, stderr.ending())
	}
	return c, nil
}

var errExited = errors.New("the server exited")

func (c *child) read(stdout *os.File) {
	defer c.lose(errExited)
	for lines := rpc.NewReader(stdout); ; {
		line, err := lines.Next()
		if err != nil {
			return
		}
		c.receive(line)
	}
}

// stop ends the process as the protocol asks: end of input, then a signal, then by force.
func (c *child) stop() {
	c.stdin.Close()
	for _, escalate := range []func(){c.tree.terminate, c.tree.kill} {
		select {
		case <-c.exited:
			return
		case <-time.After(grace):
			escalate()
		}
	}
	<-c.exited
}

// Close ends the whole process tree.
func (c *child) Close() error {
	c.stop()
	return nil
}
