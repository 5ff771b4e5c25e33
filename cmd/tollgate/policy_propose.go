package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/console"
	"github.com/tollgate-mcp/tollgate/host/govern"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/host/signing"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

var (
	policyProposeCommand = command{
		name:     "policy propose",
		operands: "PATH FILE",
		summary:  "Propose a stored policy, with the modules beside its file",
		example:  "tollgate policy propose billing/refunds refunds.policy.toml",
		setup:    proposing("propose"),
	}
	policySupersedeCommand = command{
		name:     "policy supersede",
		operands: "PATH FILE",
		summary:  "Propose the next version of a stored policy",
		example:  "tollgate policy supersede billing/refunds refunds.policy.toml",
		setup:    proposing("supersede"),
	}
	policyRetireCommand = command{
		name:     "policy retire",
		operands: "PATH",
		summary:  "Propose to end a stored policy",
		example:  "tollgate policy retire billing/refunds",
		setup: reviewing(func(inv *invocation) error {
			return propose(inv, "retire", func(client *console.Client) (govern.Shown, error) { return client.RetirePolicy(inv.ctx, inv.args[0]) })
		}),
	}
)

func proposing(verb string) func(*pflag.FlagSet) func(*invocation) error {
	return reviewing(func(inv *invocation) error {
		draft, err := readDraft(inv.args[0], inv.args[1])
		if err != nil {
			return usageError{err}
		}
		inv.create = true
		return propose(inv, verb, func(client *console.Client) (govern.Shown, error) { return client.ProposePolicy(inv.ctx, verb, draft) })
	})
}

func propose(inv *invocation, verb string, send func(*console.Client) (govern.Shown, error)) error {
	return inv.asReviewer(func(client *console.Client, who review.Reviewer) error {
		err := inv.ownersConsent(who, verb, inv.args[0], "each policy", func(out io.Writer) {
			fmt.Fprintln(out, "The owner cannot ratify their own proposal: that will take [reviewers] in the config.")
		})
		if err != nil {
			return err
		}
		v, err := send(client)
		if err == nil {
			inv.print(v, "Proposed %s. It changes nothing until another reviewer runs `tollgate policy ratify %[1]s`.", v.Name)
		}
		return err
	})
}

// readDraft reads a policy's file, or stdin for "-", and those of its modules that lie beside it.
func readDraft(path, file string) (draft govern.Draft, err error) {
	in := os.Stdin
	if file != "-" {
		if in, err = os.Open(file); err != nil {
			return draft, fmt.Errorf("%w: give the policy's path first, and then its TOML file", err)
		}
		defer in.Close()
	}
	text, err := io.ReadAll(io.LimitReader(in, tomlfile.MaxSize+1))
	if err == nil {
		_, err = tomlfile.Parse(file, text) // JSON would replace the bytes that are not UTF-8
	}
	if err == nil {
		text, err = tomlfile.Text(file, text)
	}
	if err != nil {
		return draft, err
	}
	draft = govern.Draft{Path: path, Text: string(text)}
	for _, name := range config.ModuleNames(draft.Text) {
		module := filepath.Join(filepath.Dir(file), name)
		binary, err := loader.ReadFile(module)
		if errors.Is(err, fs.ErrNotExist) {
			continue // the version that is superseded may have it
		}
		signatures, unsigned := loader.ReadFile(signing.Path(module))
		if err == nil && !errors.Is(unsigned, fs.ErrNotExist) {
			err = unsigned
		}
		if err != nil {
			return draft, err
		}
		draft.Modules = append(draft.Modules, config.Module{Name: name, Binary: binary, Signatures: string(signatures)})
	}
	return draft, draft.CheckSize()
}
