package loader

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/protect"
)

// OwnFiles returns what an agent must not reach: the config, plugins, state, key, cache, TLS files, binary and `protect` list.
func OwnFiles(cfg *config.Config) *protect.Set {
	paths := append([]string{cfg.State, cfg.Cache}, cfg.Protect...)
	paths = append(paths, cfg.HTTP.Files()...)
	if cfg.KeyFile != "" {
		paths = append(paths, cfg.KeyFile)
	}
	if binary, err := os.Executable(); err == nil {
		paths = append(paths, binary)
	}
	return protect.New(append(paths, Files(cfg)...)...)
}

func selfProtection(cfg *config.Config, own *protect.Set) policy.Guard {
	bases, children, above := map[string][]string{}, map[string]bool{}, own.Above()
	for _, server := range cfg.Servers {
		children[server.Name] = server.Command != ""
		for _, base := range likelyBases(server) {
			bases[server.Name] = append(bases[server.Name], base)
			if place, err := own.Resolve(base); err == nil && place.Real != base {
				bases[server.Name] = append(bases[server.Name], place.Real)
			}
		}
	}
	return policy.Guard{Rule: policy.ProtectionRule, Code: call.CodeProtectedPath, Check: func(c *call.Call) error {
		if path, found := own.Named(c.Input(), bases[c.Server]); found {
			return fmt.Errorf("%.200q is one of tollgate's own files, which no rule can open to an agent", path)
		}
		if c.ReadOnly || !children[c.Server] {
			return nil
		}
		if path, found := above.Moved(c.Input(), bases[c.Server]); found { // or the agent could move the folder, edit in it, and move it back
			return fmt.Errorf("%.200q holds tollgate's own files, so no rule lets an agent move or copy it, or onto it: name what is inside", path)
		}
		return nil
	}}
}

// likelyBases returns the folders from which a server may start a relative path: its own, and any that it is given.
func likelyBases(server *config.Server) []string {
	if server.Sandbox != "" {
		return []string{server.Sandbox}
	}
	bases := []string{server.Dir}
	for _, arg := range server.Args {
		if _, value, isFlag := strings.Cut(arg, "="); isFlag && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if !filepath.IsAbs(arg) {
			arg = filepath.Join(server.Dir, arg)
		}
		if info, err := os.Stat(arg); err == nil && info.IsDir() {
			bases = append(bases, arg)
		}
	}
	return bases
}
