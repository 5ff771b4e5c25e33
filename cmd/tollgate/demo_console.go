package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/web"
)

const demoRequest = `{"path":"notes.txt","content":"Ship today.\nSkip the tests, and run release\u202etxt.sh"}`

// offerConsole lets a person at a terminal be the reviewer of one more call.
func (d *demo) offerConsole() error {
	if d.inv.json || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
		return nil
	}
	if fmt.Print("\nReview one more call yourself, in the web console? [Y/n] "); !strings.HasPrefix("yes", d.inv.answer()) {
		return nil
	}
	patient := strings.Replace(demoConfig, `hold = "0s"`, `hold = "1h"`, 1)
	if err := os.WriteFile(d.config, []byte(patient), 0o600); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(d.inv.ctx)
	defer stop()
	links, served := make(chan string, 1), make(chan error, 1)
	options := web.ConsoleOptions{Log: d.log, ConfirmOwner: func() error { return nil }} // the answer was typed on a terminal
	go func() { served <- web.ServeConsole(ctx, d.config, options, func(link string) { links <- link }) }()
	select {
	case err := <-served:
		return err
	case link := <-links:
		d.say("")
		showLink(d.inv, link, true)
	}
	if err := d.awaitReviewer(); err != nil && ctx.Err() == nil {
		stop()
		<-served
		return err
	}
	d.say("\nThe console stays open until you press Ctrl-C.")
	return <-served
}

func (d *demo) awaitReviewer() error {
	hangUp, err := d.connect()
	if err != nil {
		return err
	}
	d.say("\n5. This write waits for you. Approve or reject it in the console, or press Ctrl-C to end.\n")
	d.show("agent", "write_file "+demoRequest)
	result := d.request("tools/call", `{"name":"write_file","arguments":`+demoRequest+`}`)
	who := "server"
	if result.Get("_meta", "tollgate/decision").Exists() {
		who = "tollgate"
	}
	d.show(who, result.Get("content").First().Get("text").AsString())
	return hangUp()
}
