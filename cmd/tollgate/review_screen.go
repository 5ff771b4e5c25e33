package main

import (
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

const (
	enterScreen = "\x1b[?1049h\x1b[?25l"
	leaveScreen = "\x1b[?25h\x1b[?1049l"

	styleBold    = "\x1b[1m"
	styleDim     = "\x1b[2m"
	styleInverse = "\x1b[7m"
	styleRed     = "\x1b[31m"
	styleGreen   = "\x1b[32m"

	minColumns, minRows = 40, 12
	gutter              = "           " // as wide as the labels of showRequest
)

// frame returns all of the screen.
func (d *desk) frame() string {
	if d.cramped() {
		return "\x1b[H\x1b[2JEnlarge this window."
	}
	var rows []string
	add := func(style, text string) {
		rows = append(rows, style+fold(terminal.Escape(text), d.columns)[0]+"\x1b[0m")
	}
	add(styleBold, fmt.Sprintf("tollgate review: %s waiting", count(len(d.waiting), "call")))
	listed := min(5, d.rows/6) // fixed, so that an arrival moves nothing
	first := max(0, min(d.index()-listed/2, len(d.waiting)-listed))
	for i := first; i < first+listed; i++ {
		switch {
		case i >= len(d.waiting):
			add("", "")
		case i == d.index():
			add(styleInverse, "> "+summarize(d.waiting[i]))
		default:
			add("", "  "+summarize(d.waiting[i]))
		}
	}
	footer := fold(terminal.Escape(d.footer()), d.columns)
	if d.note != "" && d.prompt == nil {
		footer = append(fold(terminal.Escape(d.note), d.columns), footer...)
	}
	footer = footer[max(0, len(footer)-d.rows/3):]
	d.page = d.rows - len(rows) - 2 - max(len(footer), 2)
	d.top = max(0, min(d.top, len(d.lines)-d.page))
	end := min(d.top+d.page, len(d.lines))
	if d.top <= d.seen {
		d.seen = max(d.seen, end)
	}
	rule := func(label string) {
		rows = append(rows, styleDim+(label + strings.Repeat("-", d.columns))[:d.columns-1]+"\x1b[0m")
	}
	rule("")
	rows = append(append(rows, d.lines[d.top:end]...), make([]string, d.page-(end-d.top))...)
	if len(d.lines) > d.page {
		rule(fmt.Sprintf("-- lines %d-%d of %d: space, b ", d.top+1, end, len(d.lines)))
	} else {
		rule("")
	}
	for _, line := range footer {
		add(styleBold, line)
	}
	return "\x1b[H" + strings.Join(rows, "\x1b[K\r\n") + "\x1b[J"
}

func (d *desk) cramped() bool { return d.columns < minColumns || d.rows < minRows }

func summarize(r review.Request) string {
	return fmt.Sprintf("%s  %8s  %s on %s, for %s", r.ID, until(r.Expires), r.Tool, r.Server, r.Principal)
}

func (d *desk) footer() string {
	switch p := d.prompt; {
	case p != nil && p.confirming:
		return fmt.Sprintf("%s %s?%s Press y, or any other key to go back.", p.verb, d.open.ID, d.caveats())
	case p != nil:
		return fmt.Sprintf("%s %s (Enter; Esc goes back). Reason: %s_", p.verb, d.open.ID, string(p.reason))
	case d.open != nil && d.index() < 0:
		return "This request no longer waits.  j/k move  q quit"
	case d.open != nil && d.open.Grantable():
		return "a approve  g grant  r reject  j/k move  q quit"
	case d.open != nil:
		return "a approve  r reject  j/k move  q quit"
	case len(d.waiting) > 0:
		return "j opens the oldest  q quit"
	}
	return "Calls appear here as they come.  q quit"
}

// caveats is what to know before confirming.
func (d *desk) caveats() (text string) {
	for _, demand := range d.open.Demands {
		if terms := demand.Grant; d.prompt.verb == granting && terms != nil {
			text += fmt.Sprintf(" For %s, %q will allow calls %s.", terms.For, demand.Rule, sameOf(terms))
		}
	}
	if unseen := len(d.lines) - d.seen; unseen > 0 {
		text += fmt.Sprintf(" You have not seen %s of it.", count(unseen, "line"))
	}
	return text
}

// typeset lays the open request out for the window. Only a label starts in the gutter, so no argument can pose as one.
func (d *desk) typeset() {
	if d.lines = nil; d.open == nil || d.cramped() {
		return
	}
	var text strings.Builder
	showRequest(&text, *d.open)
	for line := range strings.Lines(text.String()) {
		cut := min(len(gutter), len(line)-1)
		label, rest := line[:cut], line[cut:len(line)-1]
		style := ""
		if strings.HasPrefix(rest, "+") {
			style = styleGreen
		} else if strings.HasPrefix(rest, "-") {
			style = styleRed
		}
		for _, part := range fold(rest, d.columns-len(gutter)) {
			d.lines, label = append(d.lines, styleDim+label+"\x1b[0m"+style+part+"\x1b[0m"), gutter
		}
	}
}

// fold cuts text into rows narrower than columns, after a space if one is near. It drops nothing.
func fold(text string, columns int) (rows []string) {
	start, used := 0, 0
	word, wordWidth := 0, 0
	for i, r := range text {
		if used+widthOf(r) >= columns {
			if wordWidth > columns/3 {
				word, wordWidth = i, 0
			}
			rows, start, used = append(rows, text[start:word]), word, wordWidth
		}
		if used, wordWidth = used+widthOf(r), wordWidth+widthOf(r); r == ' ' {
			word, wordWidth = i+1, 0
		}
	}
	return append(rows, text[start:])
}

// widthOf counts all that may be wide as wide, since terminals disagree.
func widthOf(r rune) int {
	if r >= 0x1100 {
		return 2
	}
	return 1
}
