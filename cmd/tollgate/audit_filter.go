package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// filterFlags declares the flags that pick events.
func filterFlags(flags *pflag.FlagSet) *audit.Filter {
	f := new(audit.Filter)
	flags.IntVarP(&f.Last, "last", "n", 0, "only the newest `N` events that match")
	flags.Int64Var(&f.After, "after", 0, "only the events after number `SEQ`")
	flags.Int64Var(&f.Before, "before", 0, "only the events before number `SEQ`")
	flags.Func("since", "only from this `TIME` on: 2026-03-01 (UTC), 2026-03-01T09:00:00+01:00, or an age such as 2h or 7d", setTime(&f.Since))
	flags.Func("until", "only before this `TIME`", setTime(&f.Until))
	for name, value := range f.Fields() {
		flags.Func(name, fmt.Sprintf("only the events with this `%s`", strings.ToUpper(name)), func(text string) error {
			switch {
			case text == "" || *value != "": // as from a variable that is unset, which must not mean all
				return errors.New("give one value")
			case name == "verdict" && !slices.Contains([]string{"allow", "review", "deny"}, text):
				return errors.New("write allow, review or deny")
			}
			*value = text
			return nil
		})
	}
	flags.StringVar(&f.Text, "text", "", "only the events that hold this `TEXT`, in any case; slow on a long log")
	return f
}

func setTime(to *time.Time) func(string) error {
	return func(text string) error {
		if age, ok := tomlfile.ParseDuration(text); ok {
			*to = time.Now().Add(-age).UTC()
			return nil
		}
		for _, layout := range []string{time.DateOnly, time.RFC3339} {
			if at, err := time.Parse(layout, text); err == nil {
				*to = at
				return nil
			}
		}
		return errors.New("write a date such as 2026-03-01, a time such as 2026-03-01T09:00:00Z, or an age such as 2h or 7d")
	}
}
