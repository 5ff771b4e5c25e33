package loader

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/signing"
	"github.com/tollgate-mcp/tollgate/plugins"
)

// maxFileBytes only keeps a wrong path from filling memory. The engine has the limit on a module.
const maxFileBytes = 256 << 20

// Files returns the files that a config's rules are made from: itself, its modules and, if it has
// trusted keys, their signatures. They need not exist.
func Files(cfg *config.Config) []string {
	files := []string{cfg.Path}
	for _, use := range pluginUses(cfg) {
		if use.Path == "" {
			continue
		}
		if files = append(files, use.Path); len(cfg.TrustedKeys) > 0 {
			files = append(files, signing.Path(use.Path))
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

// ReadModule returns a module's bytes, checked against its pin and any trusted keys before anything parses them.
func ReadModule(use *config.PluginUse, trustedKeys []string) ([]byte, error) {
	if use.Standard {
		return plugins.Standard, nil
	}
	if use.Attached != nil {
		return use.Attached.Binary, checkAttached(use.Attached, trustedKeys)
	}
	binary, err := ReadFile(use.Path)
	if err != nil {
		return nil, fmt.Errorf("%w: build the module, or correct its path", err)
	}
	digest := call.Digest(sha256.Sum256(binary))
	if use.SHA256 != "" && digest.String() != use.SHA256 {
		return nil, fmt.Errorf("its SHA-256 is %s, which is not the pinned one: restore the file, or update `sha256` if you changed it", digest)
	}
	if len(trustedKeys) > 0 {
		if err := checkSignature(signing.Path(use.Path), digest, trustedKeys); err != nil {
			return nil, err
		}
	}
	return binary, nil
}

func checkAttached(module *config.Module, trustedKeys []string) error {
	switch {
	case len(trustedKeys) == 0:
		return nil
	case module.Signatures == "":
		return errors.New("the config has `trusted_keys`, and the module came with no signature: make one with `tollgate plugin sign`")
	}
	return signing.Verify(sha256.Sum256(module.Binary), []byte(module.Signatures), trustedKeys)
}

func checkSignature(path string, module call.Digest, trustedKeys []string) error {
	signatures, err := ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the config has `trusted_keys`, and there is no signature at %s: make one with `tollgate plugin sign`", path)
	} else if err != nil {
		return err
	}
	return signing.Verify(module, signatures, trustedKeys)
}

// ReadFile reads a module or a signature, and refuses what could block or fill memory.
func ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", path, maxFileBytes>>20)
	}
	return os.ReadFile(path)
}
