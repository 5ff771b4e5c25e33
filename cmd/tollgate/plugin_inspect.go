package main

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/harness"
)

var pluginInspectCommand = command{
	name:     "plugin inspect",
	operands: "MODULE",
	summary:  "Show a module's flavour, exports, imports, digest and signatures",
	example:  "tollgate plugin inspect ./policy.wasm",
	setup:    plain(inspectPlugin),
}

func inspectPlugin(inv *invocation) error {
	use, cfg, err := inv.plugin()
	if err != nil {
		return err
	}
	d, err := harness.Describe(inv.ctx, use, cfg.TrustedKeys)
	if err != nil {
		return err
	}
	return inv.report(d, d.Problem == "", func() { printDescription(d, len(cfg.TrustedKeys) > 0) })
}

func printDescription(d *harness.Description, hasKeys bool) {
	row := func(label, value string) {
		if value != "" {
			printLine("%-9s  %s", label, value)
		}
	}
	row("flavour", d.Flavour)
	row("size", count(d.Size, "byte"))
	row("sha256", d.SHA256)
	for _, name := range slices.Sorted(maps.Keys(d.Entries)) {
		row("entry", cmp.Or(name, "(unnamed)")+": "+strings.Join(d.Entries[name], ", "))
	}
	row("exports", strings.Join(d.Exports, ", "))
	for _, from := range slices.Sorted(maps.Keys(d.Imports)) {
		row("imports", from+": "+strings.Join(d.Imports[from], ", "))
	}
	for _, signer := range d.Signers {
		switch {
		case signer.Trusted:
			row("signature", signer.Key+": valid and trusted")
		case hasKeys:
			row("signature", signer.Key+": not a trusted key")
		default:
			row("signature", signer.Key+": not checked; give -c with a config that has trusted_keys")
		}
	}
	if d.Signers == nil {
		row("signature", cmp.Or(d.BadSignature, "none"))
	}
	if d.Problem != "" {
		row("problem", "it does not load: "+d.Problem)
	}
}
