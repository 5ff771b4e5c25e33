package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const drillMenu = `
  replay   use one approval twice
  expiry   use an approval after it has run out
  tamper   edit an event of the audit log; again to undo that
  links    new links to the console
  quit
`

// prompt takes a visitor's commands, one on each line.
func (l *lab) prompt(ctx context.Context, in io.Reader, out io.Writer) error {
	commands := map[string]func(context.Context, io.Writer) error{"replay": l.replay, "expiry": l.expiry, "tamper": l.tamper, "links": l.links}
	menu := "\nType a number to send that scenario as the agent, and again once you have approved it:\n"
	for i, s := range l.scenarios {
		menu += fmt.Sprintf("  %d  %s\n", i+1, s.Name)
		commands[s.Name] = func(ctx context.Context, out io.Writer) error {
			_, err := l.send(ctx, out, s)
			return err
		}
		commands[strconv.Itoa(i+1)] = commands[s.Name]
	}
	if err := l.links(ctx, out); err != nil {
		return err
	}
	fmt.Fprint(out, menu, drillMenu)
	for lines := read(ctx, in); ; {
		fmt.Fprint(out, "\n> ")
		select {
		case <-ctx.Done():
			return nil
		case line, more := <-lines:
			if !more || line == "quit" {
				return nil
			} else if command := commands[line]; command == nil {
				fmt.Fprint(out, menu, drillMenu)
			} else if err := command(ctx, out); err != nil {
				fmt.Fprintln(out, "error:", err)
			}
		}
	}
}

func read(ctx context.Context, in io.Reader) <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(in); scanner.Scan(); {
			select {
			case lines <- strings.ToLower(strings.TrimSpace(scanner.Text())):
			case <-ctx.Done():
				return
			}
		}
	}()
	return lines
}

func (l *lab) links(ctx context.Context, out io.Writer) error {
	fmt.Fprintln(out, `Open the console as a reviewer (each link works once). "Try a call" has the scenarios.`)
	for _, name := range ranks {
		reviewer, err := l.reviewer(ctx, name)
		if err != nil {
			return err
		}
		link, err := reviewer.Link()
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "  %-17s %s\n", name, link)
	}
	return nil
}
