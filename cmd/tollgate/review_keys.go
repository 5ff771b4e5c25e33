package main

import (
	"context"
	"os"
	"regexp"
	"slices"
	"time"
	"unicode"

	"github.com/tollgate-mcp/tollgate/host/review"
)

// settle is how long a question must have stood, with no key pressed, for y to answer it.
const settle = 400 * time.Millisecond

const (
	approving = "Approve"
	granting  = "Grant"
	rejecting = "Reject"
)

// A prompt is a decision in the making, on the open request.
type prompt struct {
	verb       string
	reason     []rune
	confirming bool      // else the reason is being typed
	quiet      time.Time // since when the question has stood undisturbed; zero until it is drawn
}

type keypress struct {
	key string
	at  time.Time
}

// oneKey matches an escape sequence or a character.
const oneKey = `(?s)\x1b\[[0-?]*[ -/]*[@-~]|\x1bO.|.`

// readKeys calls quit itself, so that Ctrl-C works while the gateway is slow to answer.
func readKeys(ctx context.Context, keys chan<- keypress, quit func()) {
	defer quit()
	split, buffer := regexp.MustCompile(oneKey), make([]byte, 4096)
	for {
		n, err := os.Stdin.Read(buffer)
		at := time.Now()
		if err != nil || slices.Contains(buffer[:n], '\x03') {
			return
		}
		for _, key := range split.FindAllString(string(buffer[:n]), -1) {
			select {
			case keys <- keypress{key, at}:
			case <-ctx.Done():
				return
			}
		}
	}
}

// press reports false if the key ends the review.
func (d *desk) press(ctx context.Context, k keypress) bool {
	switch p := d.prompt; {
	case d.cramped():
		return k.key != "q"
	case p == nil:
		return d.browse(ctx, k.key)
	case !p.confirming:
		d.typeReason(ctx, k.key)
	case k.key != "y":
		d.prompt = nil
	case p.quiet.IsZero() || k.at.Sub(p.quiet) < settle: // typed ahead, pasted or held down
		p.quiet = time.Time{}
	default:
		d.decide(ctx)
	}
	return true
}

func (d *desk) browse(ctx context.Context, key string) bool {
	d.note = ""
	switch key {
	case "q", "\x04":
		return false
	case "j", "\x1b[B", "\x1bOB":
		d.move(ctx, 1)
	case "k", "\x1b[A", "\x1bOA":
		d.move(ctx, -1)
	case " ", "\x1b[6~":
		d.top += d.page
	case "b", "\x1b[5~":
		d.top -= d.page
	case "a":
		d.begin(approving)
	case "g":
		d.begin(granting)
	case "r":
		d.begin(rejecting)
	}
	return true
}

func (d *desk) begin(verb string) {
	if d.index() >= 0 && (verb != granting || d.open.Grantable()) {
		needsReason := slices.ContainsFunc(d.open.Demands, func(demand review.Demand) bool { return demand.NeedsReason })
		d.prompt = &prompt{verb: verb, confirming: verb != rejecting && !needsReason}
	}
}

func (d *desk) typeReason(ctx context.Context, key string) {
	switch p, typed := d.prompt, []rune(key); {
	case key == "\x1b":
		d.prompt = nil
	case key == "\r" && p.verb == rejecting:
		d.decide(ctx)
	case key == "\r":
		p.confirming = true
	case key == "\x7f" || key == "\b":
		p.reason = p.reason[:max(0, len(p.reason)-1)]
	case unicode.IsPrint(typed[0]):
		p.reason = append(p.reason, typed...)
	}
}
