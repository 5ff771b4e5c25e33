package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/syntax"

	"github.com/tollgate-mcp/tollgate/host/harness/scaffold"
)

var pluginNewCommand = command{
	name:     "plugin new",
	operands: "DIR",
	summary:  "Write a new policy, with its tests, build command and SDK",
	example:  "tollgate plugin new --lang rust my-policy",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		choices := strings.Join(scaffold.Names(), ", ")
		name := flags.String("lang", "", "the `LANGUAGE`: "+choices)
		return func(inv *invocation) error {
			if *name == "" {
				return usagef("no language was chosen: add --lang and one of %s", choices)
			}
			language, err := scaffold.Find(*name)
			if err != nil {
				return usageError{err}
			}
			return pluginNew(inv, language)
		}
	},
}

func pluginNew(inv *invocation, language scaffold.Language) error {
	dir := inv.args[0]
	quoted, err := syntax.Quote(dir, syntax.LangPOSIX)
	if err != nil || dir == "" {
		return usagef("%q is no good name for a folder: use printable characters", dir)
	}
	files, err := language.Write(dir)
	if err != nil {
		return err
	}
	if dir[0] == '-' {
		quoted = "./" + quoted
	}
	next := []string{"cd " + quoted, "sh build.sh", "tollgate test ."}
	if inv.json {
		printJSON(struct {
			Language string   `json:"language"`
			Dir      string   `json:"dir"`
			Files    []string `json:"files"`
			Needs    string   `json:"needs"`
			Next     []string `json:"next"`
		}{language.Name, dir, files, language.Needs, next})
		return nil
	}
	printLine("Wrote %s, its tests and the SDK.", filepath.Join(dir, language.Source))
	printLine("The build needs %s. Next:", language.Needs)
	printLine("")
	for _, command := range next {
		printLine("  %s", command)
	}
	return nil
}
