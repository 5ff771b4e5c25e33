package upstream

import (
	"errors"
	"fmt"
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
	cmd    *exec.Cmd
	tree   *processTree
	stdin  *os.File
	out    *rpc.Writer
	stderr *stderrLog
	limit  time.Duration
	exited chan struct{}
}

// startChild starts the configured command as the transport of to.
func startChild(server *config.Server, to *client) error {
	c := &child{stderr: &stderrLog{log: to.slot.log}, limit: server.Timeout, exited: make(chan struct{})}
	c.cmd = exec.Command(server.Command, server.Args...)
	c.cmd.Env, c.cmd.Dir = server.Environ(), server.Dir
	c.cmd.Stderr, c.cmd.WaitDelay = c.stderr, grace/4 // a grandchild may keep stderr open

	// These pipes are not exec's, which Wait closes with the last answers still unread.
	childIn, stdin, inErr := os.Pipe()
	stdout, childOut, outErr := os.Pipe()
	c.cmd.Stdin, c.cmd.Stdout = childIn, childOut
	err := errors.Join(inErr, outErr)
	if err == nil {
		rpc.Widen(stdin)
		rpc.Widen(stdout)
		c.tree, err = startTree(c.cmd)
	}
	childIn.Close()
	childOut.Close()
	if err != nil {
		stdin.Close()
		stdout.Close()
		return fmt.Errorf("it could not be started (%w): check its `command` and `cwd`", err)
	}

	c.stdin, c.out, to.transport = stdin, rpc.NewWriter(c), c
	go func() {
		_ = c.cmd.Wait() // ProcessState has all that matters
		c.tree.kill()    // whatever it left behind
		// A process that escaped the tree must not keep the reader waiting.
		time.AfterFunc(grace, func() { stdout.Close() })
		close(c.exited)
	}()
	go func() {
		lines := rpc.NewReader(stdout)
		for line, err := lines.Next(); err == nil; line, err = lines.Next() {
			to.receive(line, nil)
		}
		to.lost(errors.New("it ended" + c.close())) // first, so that whoever learns of it below finds the next life
		to.lose(errors.New("the server exited"))
	}()
	return nil
}

// Write ends a child that has stopped reading, since half a message cannot be taken back.
func (c *child) Write(p []byte) (int, error) {
	_ = c.stdin.SetWriteDeadline(time.Now().Add(c.limit)) // Windows has none on pipes
	n, err := c.stdin.Write(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		go c.close()
	}
	return n, err
}

func (c *child) send(m rpc.Message, _ string, _ *exchange) error {
	if c.out.Send(m) != nil {
		return errors.New("the server is not reading its input: wait until it has caught up or is restarted")
	}
	return nil
}

func (c *child) established() {}

// close ends the whole tree as the protocol asks: end of input, then a signal, then by force.
func (c *child) close() string {
	c.stdin.Close()
	for _, escalate := range []func(){c.tree.terminate, c.tree.kill} {
		select {
		case <-c.exited:
		case <-time.After(grace):
			escalate()
		}
	}
	<-c.exited
	return fmt.Sprintf(" (%v)%s", c.cmd.ProcessState, c.stderr.ending())
}
