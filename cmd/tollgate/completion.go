package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// completeWord is what the scripts run at each Tab, so that none of them needs to know the commands.
const completeWord = "__complete"

// Each script offers file names when tollgate offers nothing.
var completionScripts = map[string]string{
	"bash": `# shellcheck shell=bash
_tollgate() {
  mapfile -t COMPREPLY < <(tollgate __complete "${COMP_WORDS[@]:1:COMP_CWORD}" | cut -f1)
}
complete -o default -F _tollgate tollgate
`,
	"zsh": `#compdef tollgate
_tollgate() {
  local -a offers=(${(f)"$(tollgate __complete "${(@)words[2,CURRENT]}")"})
  if (( $#offers )); then
    offers=("${(@)offers/$'\t'/:}")
    _describe tollgate offers
  else
    _files
  fi
}
if [[ $funcstack[1] == _tollgate ]]; then _tollgate; else compdef _tollgate tollgate; fi
`,
	"fish": `function __tollgate_offers
    set -l current (commandline -ct)
    tollgate __complete (commandline -opc)[2..] "$current"
end
complete -c tollgate -n '__tollgate_offers | string length -q' -f -a '(__tollgate_offers)'
`,
}

var completionCommand = command{
	name:     "completion",
	operands: "SHELL",
	summary:  "Print the completion script for bash, zsh or fish",
	example:  "source <(tollgate completion bash)",
	setup: plain(func(inv *invocation) error {
		script, ok := completionScripts[inv.args[0]]
		switch {
		case !ok:
			return usagef("there is no completion for %q: %s", inv.args[0], tomlfile.Suggest(inv.args[0], shells()))
		case inv.json:
			printJSON(map[string]string{"script": script})
		default:
			fmt.Print(script)
		}
		return nil
	}),
}

func shells() []string { return slices.Sorted(maps.Keys(completionScripts)) }

// complete prints what the last of args could become, each with a tab and its meaning.
func (t table) complete(args []string) {
	if len(args) == 0 {
		return
	}
	before, current := args[:len(args)-1], args[len(args)-1]
	offer := func(word, meaning string) {
		if strings.HasPrefix(word, current) {
			fmt.Printf("%s\t%s\n", word, meaning)
		}
	}
	flags := commonFlags(new(invocation))
	flags.SetInterspersed(false)
	before = slices.DeleteFunc(slices.Clone(before), func(word string) bool { return word == "=" }) // bash splits --flag=value
	if flags.Parse(before) != nil {
		return // a flag's value comes next
	}
	words := flags.Args()
	if len(words) > 0 && words[0] == "help" {
		words = words[1:]
	}
	cmd := t.named(words)
	switch {
	case strings.HasPrefix(current, "-"):
		if cmd != nil {
			flags.AddFlagSet(cmd.ownFlags())
		}
		flags.VisitAll(func(f *pflag.Flag) {
			if _, usage := pflag.UnquoteUsage(f); !f.Hidden && (cmd == nil || f.Name != "version") {
				offer("--"+f.Name, usage)
			}
		})
	case slices.Equal(words, []string{"completion"}):
		for _, shell := range shells() {
			offer(shell, "a shell")
		}
	default:
		for _, word := range t.next(words...) {
			name := append(slices.Clip(words), word)
			if cmd := t.named(name); cmd != nil {
				offer(word, cmd.summary)
			} else {
				offer(word, strings.Join(t.next(name...), ", "))
			}
		}
	}
}
