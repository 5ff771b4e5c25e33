package harness

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/tetratelabs/wazero"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/signing"
	"github.com/tollgate-mcp/tollgate/host/wasm"
	"github.com/tollgate-mcp/tollgate/host/wasm/meter"
)

// A Description is what can be told of a module, whether or not it loads. Its text comes from the module.
type Description struct {
	SHA256  string `json:"sha256"`
	Size    int    `json:"size"`
	Flavour string `json:"flavour,omitzero"`
	// Entries holds the roles of each entry. The unnamed one is "".
	Entries map[string][]string `json:"entries"`
	Exports []string            `json:"exports"`
	// Imports holds function names, by the module that they come from.
	Imports map[string][]string `json:"imports"`
	Signers []signing.Signer    `json:"signers"`
	// BadSignature, if set, says why the signature file does not hold for the module.
	BadSignature string `json:"bad_signature,omitzero"`
	// Problem, if set, says why the module does not load.
	Problem string `json:"problem,omitzero"`
}

// Describe examines a module. An error means that there is no file to describe, or no engine to load it.
func Describe(ctx context.Context, use *config.PluginUse, trustedKeys []string) (*Description, error) {
	binary, err := loader.ReadModule(&config.PluginUse{Standard: use.Standard, Path: use.Path}, nil)
	if err != nil {
		return nil, use.At.Errorf("%w", err)
	}
	digest := call.Digest(sha256.Sum256(binary))
	d := &Description{SHA256: digest.String(), Size: len(binary), Entries: map[string][]string{}, Imports: map[string][]string{}}
	if !use.Standard {
		signatures, err := loader.ReadFile(signing.Path(use.Path))
		if err == nil {
			d.Signers, err = signing.Signers(digest, signatures, trustedKeys)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			d.BadSignature = err.Error()
		}
	}
	code, _, _ := wasm.Unbundle(binary)
	_ = meter.Examine(ctx, code, d.listLinks) // the load below says what is wrong

	engine, err := wasm.NewEngine(config.UserCache())
	if err != nil {
		return nil, err
	}
	defer engine.Close()
	if err := d.load(ctx, engine, use, trustedKeys); err != nil {
		d.Problem = err.Error()
	}
	return d, nil
}

func (d *Description) listLinks(module wazero.CompiledModule) {
	d.Exports = slices.AppendSeq(slices.Collect(maps.Keys(module.ExportedFunctions())), maps.Keys(module.ExportedMemories()))
	slices.Sort(d.Exports)
	for _, f := range module.ImportedFunctions() {
		if from, name, _ := f.Import(); !slices.Contains(d.Imports[from], name) {
			d.Imports[from] = append(d.Imports[from], name)
		}
	}
}

func (d *Description) load(ctx context.Context, engine *wasm.Engine, use *config.PluginUse, trustedKeys []string) error {
	binary, err := loader.ReadModule(use, trustedKeys)
	if err != nil {
		return err
	}
	module, err := engine.Load(ctx, binary, use.Memory)
	if err != nil {
		return err
	}
	d.Flavour = module.Flavour()
	for role, names := range module.Entries() {
		for _, name := range names {
			d.Entries[name] = append(d.Entries[name], wasm.Role(role).String())
		}
	}
	return nil
}
