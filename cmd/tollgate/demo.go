package main

import (
	"bufio"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing/fstest"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var demoCommand = command{
	name:    "demo",
	summary: "Watch three calls go through the gateway, in a scratch folder",
	example: "tollgate demo",
	setup:   plain(runDemo),
}

//go:embed demo.toml
var demoConfig string

// A demo is a scripted agent and a scripted reviewer around a real gateway.
// It prints only what it observes, and fails if that is not what the script expects.
type demo struct {
	inv      *invocation
	log      *slog.Logger
	dir      string
	config   string
	requests io.Writer
	answers  *bufio.Reader
	store    *ledger.Ledger
	err      error
}

func runDemo(inv *invocation) error {
	log, done := inv.supervise(slog.LevelWarn)
	defer done()
	dir, err := os.MkdirTemp("", "tollgate-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := os.CopyFS(dir, fstest.MapFS{
		"tollgate.toml":     {Data: []byte(demoConfig)},
		"project/notes.txt": {Data: []byte("Ship on Friday.")},
		"project/.env":      {Data: []byte("API_KEY=not-for-agents")},
	}); err != nil {
		return err
	}
	d := &demo{inv: inv, log: log, dir: dir, config: filepath.Join(dir, "tollgate.toml")}
	hangUp, err := d.connect()
	if err != nil {
		return err
	}
	if d.store, err = ledger.Open(inv.ctx, config.Storage{State: filepath.Join(dir, "state")}, nil); err != nil {
		return errors.Join(err, hangUp())
	}
	defer d.store.Close()
	d.makeCalls()
	if err := hangUp(); err != nil {
		return err
	}
	d.say("\n4. The audit log holds every step, and of the arguments only what the rule's projection picked.\n")
	if err := printLog(inv, d.store, audit.Filter{}); err != nil {
		return err
	}
	d.say("")
	if err := verify(inv, d.store); err != nil {
		return err
	}
	return d.offerConsole()
}

// connect starts a gateway for the agent. HangUp stops it, and returns what went wrong in between.
func (d *demo) connect() (hangUp func() error, err error) {
	gateway, err := host.Open(d.inv.ctx, d.config, host.Options{Log: d.log})
	if err != nil {
		return nil, err
	}
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	d.requests, d.answers = requests, bufio.NewReader(answers)
	closed := make(chan error, 1)
	go func() {
		err := errors.Join(gateway.Serve(d.inv.ctx, in, out), gateway.Close())
		in.Close()
		out.Close()
		closed <- err
	}()
	d.request("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"demo agent","version":"1"}}`)
	return func() error {
		requests.Close()
		return cmp.Or(<-closed, d.err)
	}, nil
}

func (d *demo) makeCalls() {
	d.say("A scripted agent works in a scratch folder, through a gateway with this config:\n")
	d.say("    " + strings.ReplaceAll(strings.TrimSpace(demoConfig), "\n", "\n    "))

	d.say("\n1. A read inside the project is allowed.\n")
	d.call("read_file", `{"path":"notes.txt"}`, call.Allow)

	const overwrite = `{"path":"notes.txt","content":"Ship on Monday."}`
	d.say("\n2. A write over an existing file waits for a person.\n")
	id := d.call("write_file", overwrite, call.Review)
	d.showFile("untouched", "Ship on Friday.")
	if d.err == nil {
		_, d.err = d.store.Approve(d.inv.ctx, id, review.Reviewer{Name: "demo", Owner: true}, "the date has moved")
	}
	d.show("reviewer", "approves request "+id)
	d.call("write_file", overwrite, call.Allow)
	d.showFile("changed", "Ship on Monday.")

	d.say("\n3. A read of the project's secrets is denied, and never reaches the server.\n")
	d.call("read_file", `{"path":".env"}`, call.Deny)
}

// call makes one call, and returns the id that tollgate gave it if it was held or denied.
func (d *demo) call(tool, arguments string, want call.Verdict) string {
	d.show("agent", tool+" "+arguments)
	result := d.request("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	text, notice := result.Get("content").First().Get("text").AsString(), result.Get("_meta", "tollgate/decision")
	verdict := notice.Get("verdict").AsString()
	if notice.Exists() {
		d.show("tollgate", verdict+": "+notice.Get("reason").AsString())
	} else if result.Exists() && !result.Get("isError").Exists() {
		verdict = call.Allow.String()
		d.show("server", text)
	}
	if d.err == nil && verdict != want.String() {
		d.err = fmt.Errorf("the demo expected %s for %s, and got %s", want, tool, result.Raw())
	}
	return notice.Get("id").AsString()
}

func (d *demo) request(method, params string) jsontree.Value {
	var line []byte
	var message jsontree.Value
	if d.err == nil {
		_, d.err = fmt.Fprintf(d.requests, `{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`+"\n", method, params)
	}
	if d.err == nil {
		line, d.err = d.answers.ReadBytes('\n')
	}
	if d.err == nil {
		message, d.err = jsontree.Parse(line)
	}
	return message.Get("result")
}

func (d *demo) showFile(state, want string) {
	content, err := os.ReadFile(filepath.Join(d.dir, "project", "notes.txt"))
	if d.err == nil && string(content) != want {
		d.err = cmp.Or(err, fmt.Errorf("the demo expected notes.txt to hold %q, and found %q", want, content))
	}
	d.show("on disk", fmt.Sprintf("notes.txt is %s: %q", state, content))
}

func (d *demo) say(narration string) {
	if !d.inv.json && d.err == nil {
		fmt.Println(narration)
	}
}

func (d *demo) show(who, what string) {
	switch {
	case d.err != nil:
	case d.inv.json:
		printJSON(map[string]string{"who": who, "what": what})
	default:
		printLine("    %-9s %s", who, what)
	}
}
