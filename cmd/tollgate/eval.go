package main

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/inspect"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

var evalCommand = command{
	name:     "eval",
	operands: "SERVER TOOL [JSON]",
	summary:  "Explain one decision, and run nothing",
	example:  `tollgate eval files read_file '{"path": "notes.txt"}'`,
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		var who call.Caller
		flags.StringVar(&who.Principal, "principal", call.LocalPrincipal, "call as the principal `NAME`: one in the config, anonymous, or oidc:SUBJECT")
		flags.StringArrayVar(&who.Scopes, "scope", nil, "give the caller this `SCOPE` too, as a token would; may be repeated")
		flags.StringArrayVar(&who.Groups, "group", nil, "put the caller in this `GROUP` too; may be repeated")
		kind := flags.String("kind", call.KindTool, "what TOOL names: a `tool`, a prompt, or a resource by its URI")
		suppose := supposing(flags)
		return func(inv *invocation) error { return eval(inv, &who, *kind, suppose) }
	},
}

func eval(inv *invocation, who *call.Caller, kind string, suppose *suppositions) error {
	if kinds := []string{call.KindTool, call.KindPrompt, call.KindResource}; !slices.Contains(kinds, kind) {
		return usagef("there is no kind %q: %s", kind, tomlfile.Suggest(kind, kinds))
	}
	cfg, err := inv.wholeConfig()
	if err != nil {
		return err
	}
	own := cfg.Principals[who.Principal]
	q := inspect.Question{Kind: kind, Name: inv.args[1], Caller: call.NewCaller(who.Principal, slices.Concat(own.Scopes, who.Scopes), slices.Concat(own.Groups, who.Groups), "")}
	q.Server, err = cfg.Server(inv.args[0])
	if err := cmp.Or(err, cfg.CheckPrincipal(who.Principal)); err != nil {
		return usageError{err}
	}
	if q.Arguments, err = readArguments(inv.args[2:]); err != nil {
		return err
	}
	if err := suppose.apply(cfg, &q); err != nil {
		return err
	}
	log, done := inv.supervise(slog.LevelWarn)
	defer done()
	explanation, err := inspect.Explain(inv.ctx, cfg, q, slog.New(withoutRetries{log.Handler()}))
	if err != nil {
		return err
	}
	return inv.report(explanation, explanation.Verdict != call.Deny && !explanation.Unknown, func() { printExplanation(explanation) })
}

// readArguments parses the optional last operand, which is a call's arguments, or "-" for those on stdin.
func readArguments(operand []string) (arguments jsontree.Value, err error) {
	if len(operand) == 0 {
		return arguments, nil
	}
	text := []byte(operand[0])
	if operand[0] == "-" {
		if text, err = io.ReadAll(io.LimitReader(os.Stdin, jsontree.MaxBytes+1)); err != nil {
			return arguments, err
		}
	}
	if arguments, err = call.ParseObject(text); err != nil {
		return arguments, usagef(`the arguments are %w: give a JSON object in single quotes, such as '{"path": "a.txt"}', or - to read it from stdin`, err)
	}
	return arguments, nil
}

func printExplanation(e inspect.Explanation) {
	printAccount("", e.Account)
	if e.Hidden {
		printLine("This tool is hidden from the caller, since no call to it can be allowed.")
	}
	if e.Caveat != "" {
		printLine("Note: %s", e.Caveat)
	}
}

// suppositions stand in for what only a running gateway would find out.
type suppositions struct {
	tokens []string
	call.Past
	preview string
}

func supposing(flags *pflag.FlagSet) *suppositions {
	s := new(suppositions)
	flags.StringArrayVar(&s.tokens, "token", nil, "tag the call with this `TOKEN`, as a policy would; may be repeated")
	flags.StringArrayVar(&s.Marks, "mark", nil, "suppose that the caller carries this lasting `TOKEN`; may be repeated")
	flags.StringArrayVar(&s.Exceeded, "exceeded", nil, "suppose that the limit of this `RULE` is used up; may be repeated")
	flags.StringVar(&s.preview, "preview", "", "suppose that the tool's preview gave this result, as `JSON`")
	return s
}

func (s *suppositions) apply(cfg *config.Config, q *inspect.Question) (err error) {
	for _, name := range s.Exceeded {
		if limits := cfg.Limits(); len(limits) == 0 {
			return usagef("no rule has a limit: leave --exceeded out")
		} else if !slices.Contains(limits, name) {
			return usagef("there is no rule %q with a limit: %s", name, tomlfile.Suggest(name, limits))
		}
	}
	if q.Tokens, q.Past = s.tokens, s.Past; s.preview != "" {
		q.Preview, err = objectFlag("preview", s.preview)
	}
	return err
}
