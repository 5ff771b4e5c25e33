package loader

import "github.com/tollgate-mcp/tollgate/host/config"

// Files returns the files that the config's rules are made from.
func Files(cfg *config.Config) []string {
	files := []string{cfg.Path}
	for _, use := range pluginUses(cfg) {
		if !use.Standard {
			files = append(files, use.Path)
		}
	}
	return files
}
