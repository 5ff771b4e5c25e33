package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/ledger"
	"github.com/tollgate-mcp/tollgate/host/review"
)

var reviewCommand = command{
	name:    "review",
	summary: "Decide the waiting calls on the terminal, as they come",
	example: "tollgate review",
	setup: reviewing(func(inv *invocation) error {
		if inv.json || !isTerminal(os.Stdin) || !isTerminal(os.Stdout) {
			return usagef("review takes a terminal: without one, or for JSON, use `tollgate pending`")
		}
		work := func(client *console.Client, _ review.Reviewer) error { return reviewOnTerminal(inv.ctx, client) }
		err := inv.asReviewer(work)
		if errors.Is(err, ledger.ErrNoState) {
			if err = inv.awaitState(); err == nil {
				err = inv.asReviewer(work)
			}
		}
		return err
	}),
}

// awaitState returns once a gateway has made the config's state folder.
func (inv *invocation) awaitState() error {
	cfg, err := inv.config()
	if err != nil {
		return err
	}
	printLine("No gateway has used %s yet. Waiting for one, until you press Ctrl-C.", cfg.State)
	for ; ; time.Sleep(time.Second / 4) {
		if err := inv.withLedger(cfg, func(*ledger.Ledger) error { return nil }); !errors.Is(err, ledger.ErrNoState) {
			return err
		}
	}
}

// A desk is the queue on a terminal. Only a key changes which request is open, and keys act on no other.
type desk struct {
	client  *console.Client
	waiting []review.Request // oldest first
	open    *review.Request
	prompt  *prompt
	note    string // what came of the last key

	columns, rows int
	lines         []string // of the open request
	top, page     int      // the first of them on the screen, and how many fit
	seen          int      // how many have been on it
}

func reviewOnTerminal(ctx context.Context, client *console.Client) (err error) {
	d := &desk{client: client}
	if d.waiting, err = client.Pending(ctx); err != nil {
		return err
	}
	d.move(ctx, 1)
	ctx, quit := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	defer quit()
	cooked, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	fmt.Print(enterScreen)
	defer func() {
		fmt.Print(leaveScreen)
		_ = term.Restore(int(os.Stdin.Fd()), cooked) // it fails only if the terminal has gone
	}()
	keys := make(chan keypress)
	go readKeys(ctx, keys, quit)
	if err := d.run(ctx, keys); ctx.Err() == nil {
		return err
	}
	return nil
}

func (d *desk) run(ctx context.Context, keys <-chan keypress) (err error) {
	changed, lost := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		lost <- d.client.Watch(ctx, func() {
			select {
			case changed <- struct{}{}:
			default:
			}
		})
	}()
	for drawn, tick := "", time.Tick(time.Second/4); err == nil; {
		if columns, rows, _ := term.GetSize(int(os.Stdout.Fd())); columns != d.columns || rows != d.rows { // no size counts as cramped
			d.columns, d.rows, d.seen = columns, rows, 0
			d.typeset()
		}
		if frame := d.frame(); frame != drawn {
			drawn = frame
			fmt.Print(frame)
		}
		if p := d.prompt; p != nil && p.confirming && p.quiet.IsZero() {
			p.quiet = time.Now()
		}
		select {
		case now := <-tick:
			d.waiting = slices.DeleteFunc(d.waiting, func(r review.Request) bool { return r.Due(now) })
		case <-changed:
			d.waiting, err = d.client.Pending(ctx)
		case err = <-lost:
		case key := <-keys:
			if !d.press(ctx, key) {
				return nil
			}
		}
	}
	return err
}

// index returns where the open request is in the queue, or -1.
func (d *desk) index() int {
	return slices.IndexFunc(d.waiting, func(r review.Request) bool { return d.open != nil && r.ID == d.open.ID })
}

// move opens a neighbour of the open request, or the oldest if that has left.
func (d *desk) move(ctx context.Context, by int) {
	i := d.index()
	if i >= 0 {
		i = min(i+by, len(d.waiting)-1)
	}
	if i = max(i, 0); i == d.index() || len(d.waiting) == 0 {
		return
	}
	whole, err := d.client.Request(ctx, d.waiting[i].ID)
	if err != nil {
		d.note += err.Error() + "."
		return
	}
	d.show(&whole)
}

func (d *desk) show(r *review.Request) {
	d.open, d.top, d.seen = r, 0, 0
	d.typeset()
}

func (d *desk) decide(ctx context.Context) {
	var r review.Request
	var err error
	if p := d.prompt; p.verb == rejecting {
		r, err = d.client.Reject(ctx, d.open.ID, string(p.reason))
	} else {
		r, err = d.client.Approve(ctx, d.open.ID, string(p.reason), p.verb == granting)
	}
	switch d.prompt = nil; {
	case err != nil:
		d.note = "Not done: " + err.Error() + "."
		return
	case r.State == review.Pending:
		d.note, d.open.Approvals = "Your approval is recorded, and it needs more.", r.Approvals
		d.typeset()
		return
	case r.State == review.Rejected:
		d.note = "Rejected " + r.ID + "."
	default:
		d.note = "Approved " + r.ID + "."
	}
	d.waiting = slices.DeleteFunc(d.waiting, func(other review.Request) bool { return other.ID == r.ID })
	d.show(nil)
	d.move(ctx, 1)
}
