package main

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/signing"
)

var pluginKeygenCommand = command{
	name:     "plugin keygen",
	operands: "NAME FILE",
	summary:  "Make a key for signing modules",
	example:  "tollgate plugin keygen example.com/policies release.key",
	setup:    plain(makeKey),
}

var pluginSignCommand = command{
	name:     "plugin sign",
	operands: "MODULE",
	summary:  "Sign a module, for a config's trusted_keys",
	example:  "tollgate plugin sign ./policy.wasm --key release.key",
	setup: func(flags *pflag.FlagSet) func(*invocation) error {
		key := flags.String("key", "", "the `FILE` with the private key, from plugin keygen")
		return func(inv *invocation) error { return signPlugin(inv, *key) }
	},
}

func makeKey(inv *invocation) error {
	path := inv.args[1]
	public, err := signing.NewKey(inv.args[0], path)
	if err != nil {
		return err
	}
	if inv.json {
		printJSON(map[string]string{"public_key": public, "private_file": path, "public_file": signing.PublicPath(path)})
		return nil
	}
	printLine("# The private key is in %s: keep it where no agent can read it. The public one is in %s.", path, signing.PublicPath(path))
	printLine("# Put this at the top of a config:")
	printLine("trusted_keys = [%q]", public)
	return nil
}

func signPlugin(inv *invocation, keyFile string) error {
	if keyFile == "" {
		return usagef("no key is named: add --key FILE, which `tollgate plugin keygen NAME FILE` makes")
	}
	use, _, err := inv.plugin()
	if err != nil {
		return err
	}
	if use.Standard {
		return usagef("a standard policy is part of tollgate, and needs no signature")
	}
	binary, err := loader.ReadModule(use, nil)
	if err != nil {
		return usagef("the plugin %q cannot be signed: %w", use.Name, err)
	}
	private, err := loader.ReadFile(keyFile)
	if err != nil {
		return usagef("the key cannot be read (%w): correct --key, or make one with `tollgate plugin keygen`", err)
	}
	path, digest := signing.Path(use.Path), call.Digest(sha256.Sum256(binary))
	earlier, err := loader.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	signatures, err := signing.Sign(digest, strings.TrimSpace(string(private)), earlier)
	if err != nil {
		return usagef("%s: %w", keyFile, err)
	}
	if err := os.WriteFile(path, signatures, 0o666); err != nil {
		return err
	}
	inv.print(map[string]string{"sha256": digest.String(), "signature_file": path}, "signed sha256 %s in %s", digest, path)
	return nil
}
