package main

import (
	"cmp"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/inspect"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/owntools"
	"github.com/tollgate-mcp/tollgate/host/policy"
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
	cfg, err := inv.config()
	if err != nil {
		return err
	}
	owntools.Declare(cfg)
	if cfg, err = loader.WithStored(inv.ctx, cfg); err != nil {
		return err
	}
	q := inspect.Question{Kind: kind, Name: inv.args[1]}
	if q.Server, err = findServer(cfg, inv.args[0]); err != nil {
		return err
	}
	if q.Caller, err = findCaller(cfg, who); err != nil {
		return err
	}
	if q.Arguments, err = readArguments(inv.args[2:]); err != nil {
		return err
	}
	if err := suppose.apply(cfg, &q); err != nil {
		return err
	}
	log, done := inv.supervise(slog.LevelWarn)
	defer done()
	explanation, err := inspect.Explain(inv.ctx, cfg, q, log)
	if err != nil {
		return err
	}
	if inv.json {
		printJSON(explanation)
	} else {
		printExplanation(explanation)
	}
	if explanation.Verdict == call.Deny {
		return errReported
	}
	return nil
}

func findServer(cfg *config.Config, name string) (*config.Server, error) {
	var names []string
	for _, server := range cfg.Servers {
		if names = append(names, server.Name); server.Name == name {
			return server, nil
		}
	}
	return nil, usagef("the config has no server %q: %s", name, tomlfile.Suggest(name, names))
}

// findCaller returns the principal that who names, with who's scopes and groups beside its own.
func findCaller(cfg *config.Config, who *call.Caller) (*call.Caller, error) {
	name, known := who.Principal, append(slices.Sorted(maps.Keys(cfg.Principals)), call.LocalPrincipal)
	if cfg.Anonymous {
		known = append(known, config.AnonymousPrincipal)
	}
	switch fromIssuer := strings.HasPrefix(name, config.OIDCPrefix); {
	case fromIssuer && !cfg.FromIssuer(name):
		return nil, usagef("nobody can call as %q: that takes an [oidc] table in the config, and a subject after %q", name, config.OIDCPrefix)
	case !fromIssuer && !slices.Contains(known, name):
		return nil, usagef("the config has no principal %q: %s", name, tomlfile.Suggest(name, known))
	}
	own := cfg.Principals[name]
	return call.NewCaller(name, slices.Concat(own.Scopes, who.Scopes), slices.Concat(own.Groups, who.Groups), ""), nil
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
	const remedy = `give a JSON object in single quotes, such as '{"path": "a.txt"}', or - to read it from stdin`
	if arguments, err = jsontree.Parse(text); err != nil {
		return arguments, usagef("the arguments cannot be read (%v): %s", err, remedy)
	}
	if arguments.Kind() != jsontree.Object {
		return arguments, usagef("the arguments are not an object: %s", remedy)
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

func printAccount(indent string, a policy.Account) {
	printLine("%s%s, by rule %q (%s): %s", indent, a.Verdict, a.Rule, a.Code, a.Reason)
	for _, terms := range a.Review {
		printLine("%s  %q needs %s; an approval lasts %s", indent, terms.Rule, approvers(terms.Approvers, terms.Roles), terms.TTL)
	}
	printGuidance(indent, a)
	for _, vote := range a.Rules {
		printLine("")
		printVote(indent, vote)
	}
}

func approvers(number int, roles []string) string {
	if len(roles) == 0 {
		return count(number, "approver")
	}
	return count(number, "approver") + " with the role " + strings.Join(roles, " and ")
}

func printVote(indent string, vote policy.VoteAccount) {
	mode := ""
	if vote.Monitor {
		mode = " (monitored, not enforced)"
	}
	printLine("%srule %q: %s%s", indent, vote.Rule, vote.Verdict, mode)
	row := func(label, value string) {
		if value != "" {
			printLine("%s  %-10s  %s", indent, label, value)
		}
	}
	row("reason", vote.Reason)
	row("triggered", strings.Join(vote.Triggered, ", "))
	if vote.Limit != "" {
		row("limit", vote.Limit+"; this call adds "+vote.Charge)
	}
	if vote.Fuel > 0 {
		row("fuel", strconv.FormatUint(vote.Fuel, 10))
	}
	for _, read := range vote.Reads {
		row("read", read.Pointer+" = "+cmp.Or(read.Value, "(absent)"))
	}
	for _, fact := range vote.Facts {
		row("asked", fact.Name+" "+fact.Arg+" = "+fact.JSON)
	}
	if vote.Omitted > 0 {
		row("read", "and "+strconv.Itoa(vote.Omitted)+" more")
	}
	for line := range strings.Lines(vote.Log) {
		row("log", strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    "))
	}
	row("risk", string(vote.Risk))
	row("fallback", string(vote.Fallback))
	row("tokens", strings.Join(vote.Tokens, ", "))
	row("projection", string(vote.Projection))
}
