package main

import (
	"os"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/harness"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

var pluginRunCommand = command{
	name:     "plugin run",
	operands: "MODULE TOOL [JSON]",
	summary:  "Explain one plugin's verdict on one call",
	example:  `tollgate plugin run ./policy.wasm refund '{"amount": 120}' --settings '{"limit": 100}'`,
	setup:    func(flags *pflag.FlagSet) func(*invocation) error { return withTrial(flags, runPlugin) },
}

// plugin resolves the first operand. Names, pins, limits and trusted keys come from a config only if -c names one.
func (inv *invocation) plugin() (use *config.PluginUse, cfg *config.Config, err error) {
	if cfg = new(config.Config); inv.configFlag != "" {
		if cfg, err = inv.config(); err != nil {
			return nil, nil, err
		}
	}
	use, err = cfg.ParsePluginUse(inv.args[0], ".", config.Position{}, nil)
	return use, cfg, err
}

// withTrial declares the flags that describe a call, and returns an action that passes that call to run.
func withTrial(flags *pflag.FlagSet, run func(*invocation, *harness.Trial) error) func(*invocation) error {
	settings := flags.String("settings", "{}", "the plugin's settings, as a `JSON` object")
	result := flags.String("result", "", "screen this result, a `JSON` object, in place of judging the call")
	project := flags.Bool("project", false, "also run the plugin's projection")
	return func(inv *invocation) error {
		use, cfg, err := inv.plugin()
		if err != nil {
			return err
		}
		t := &harness.Trial{Plugin: use, TrustedKeys: cfg.TrustedKeys, Tool: inv.args[1], Project: *project}
		if t.Dir, err = os.Getwd(); err != nil {
			return err
		}
		if t.Arguments, err = readArguments(inv.args[2:]); err != nil {
			return err
		}
		if _, err = objectFlag("settings", *settings); err != nil {
			return err
		}
		if use.Settings = []byte(*settings); flags.Changed("result") {
			if t.Result, err = objectFlag("result", *result); err != nil {
				return err
			}
		}
		return run(inv, t)
	}
}

func objectFlag(name, text string) (jsontree.Value, error) {
	value, err := call.ParseObject([]byte(text))
	if err != nil {
		return value, usagef(`--%s is %w: give a JSON object in single quotes, such as '{"key": "value"}'`, name, err)
	}
	return value, nil
}

func runPlugin(inv *invocation, t *harness.Trial) error {
	account, err := t.Explain(inv.ctx)
	if err != nil {
		return err
	}
	return inv.report(account, account.Verdict != call.Deny, func() { printAccount("", *account) })
}
