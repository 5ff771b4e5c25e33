package adopt

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A client is a program whose config lists MCP servers.
type client struct {
	name, tag string
	toml      bool
	// shellStyle is ${VAR} and ${VAR:-default}. editorStyle is ${env:VAR}, ${workspaceFolder} and the like, and envFile.
	shellStyle, editorStyle bool
	readsCwd                bool
}

var (
	claudeCode    = &client{name: "Claude Code", tag: "claude-code", shellStyle: true}
	claudeDesktop = &client{name: "Claude Desktop", tag: "claude-desktop"}
	cursor        = &client{name: "Cursor", tag: "cursor", editorStyle: true}
	vsCode        = &client{name: "VS Code", tag: "vscode", editorStyle: true, readsCwd: true}
	codex         = &client{name: "Codex", tag: "codex", toml: true, readsCwd: true}
	// Since the client itself fills in references, it does no harm to assume both styles.
	otherClient = &client{name: "MCP client", tag: "other", shellStyle: true, editorStyle: true}
)

// A place is where a client keeps a config.
type place struct {
	*client
	path    string
	project string // the folder that the file belongs to, if any
	own     bool   // the user wrote it, and not whoever made a repository
}

func userPlaces() (places []place) {
	add := func(c *client, dir string, names ...string) {
		if filepath.IsAbs(dir) {
			places = append(places, place{client: c, path: filepath.Join(dir, filepath.Join(names...)), own: true})
		}
	}
	home, _ := os.UserHomeDir() // add passes over a folder that is not known
	settings, _ := os.UserConfigDir()
	add(claudeCode, cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), home), ".claude.json")
	add(claudeDesktop, settings, "Claude", "claude_desktop_config.json")
	add(cursor, home, ".cursor", "mcp.json")
	for _, edition := range []string{"Code", "Code - Insiders"} {
		add(vsCode, settings, edition, "User", "mcp.json")
		add(vsCode, settings, edition, "User", "settings.json")
	}
	add(codex, cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "config.toml")
	return places
}

func projectPlaces(dir string) []place {
	in := func(c *client, name string) place {
		return place{client: c, path: filepath.Join(dir, name), project: dir}
	}
	return []place{
		in(claudeCode, ".mcp.json"), in(cursor, ".cursor/mcp.json"),
		in(vsCode, ".vscode/mcp.json"), in(vsCode, ".vscode/settings.json"), in(codex, ".codex/config.toml"),
	}
}

// find returns the client configs that exist, each once: the user's, then those of the working directory.
func find() (found []place) {
	places := userPlaces()
	if dir, err := os.Getwd(); err == nil {
		places = append(places, projectPlaces(dir)...)
	}
	for _, p := range places {
		if _, err := os.Stat(p.path); err == nil && !slices.ContainsFunc(found, func(q place) bool { return sameFile(p.path, q.path) }) {
			found = append(found, p)
		}
	}
	return found
}

// placeOf tells whose config a file is by its absolute path.
func placeOf(path string) place {
	dir := filepath.Dir(path)
	for _, p := range slices.Concat(userPlaces(), projectPlaces(dir), projectPlaces(filepath.Dir(dir))) {
		if p.path == path || p.own && sameFile(p.path, path) {
			return p
		}
	}
	switch {
	case strings.EqualFold(filepath.Ext(path), ".toml"):
		return place{client: codex, path: path}
	case filepath.Base(path) == "claude_desktop_config.json":
		return place{client: claudeDesktop, path: path}
	}
	return place{client: otherClient, path: path}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return a == b || errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
