package adopt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

const preamble = `# tollgate's config, started by ` + "`tollgate init`" + `. Edits apply at once, and ` + "`tollgate check`" + ` tests them.
# Keep it private: it holds the keys and tokens that were written out in your clients' configs.

# What happens to a call that no rule speaks for: "review" holds it for you, and "deny" refuses it.
default = "review"

# Approvals, the audit log and backups. It is named here so that your clients and your shell agree on it.
state = %s

# Files that no rule can open to an agent, besides tollgate's own.
protect = [
]

# Tells you when a call waits for ` + "`tollgate review`" + `.
[[notify]]
to = "desktop"
`

// An ownConfig is tollgate's config as it was read, which only ever gains text.
type ownConfig struct {
	path    string
	before  []byte         // nil if there is no file yet
	loaded  *config.Config // likewise
	Servers map[string]server
}

func readOwnConfig(path string) (*ownConfig, error) {
	own := &ownConfig{path: path, Servers: map[string]server{}}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return own, nil
	}
	var err error
	if own.loaded, err = config.Load(path); err != nil {
		return nil, err
	}
	if own.before, _, err = (place{client: codex, path: path}).read(); err != nil {
		return nil, err
	}
	return own, toml.Unmarshal(bytes.TrimPrefix(own.before, []byte(byteOrderMark)), own)
}

var notInServerName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// claim gives c the first name that is free, or that names the same server.
func (own *ownConfig) claim(c *candidate) {
	base := strings.Trim(notInServerName.ReplaceAllString(c.entry.name, "-"), "-")
	if base == "" || strings.EqualFold(strings.TrimSuffix(base, "_"), "tollgate") {
		base = "server"
	}
	for n := 0; ; n++ {
		switch n {
		case 0:
			c.name = fmt.Sprintf("%.48s", base)
		case 1:
			c.name = fmt.Sprintf("%.28s-%s", base, c.from.tag)
		default:
			c.name = fmt.Sprintf("%.28s-%s-%d", base, c.from.tag, n)
		}
		other, taken := own.Servers[c.name]
		if !taken {
			own.Servers[c.name] = c.server
			return
		}
		if slices.Equal(other.lines(), c.lines()) {
			c.present = own.loaded != nil && slices.ContainsFunc(own.loaded.Servers, func(s *config.Server) bool { return s.Name == c.name })
			return
		}
	}
}

// extended returns the config with the candidates' servers and rules, and with their files protected.
func (own *ownConfig) extended(candidates []*candidate) ([]byte, error) {
	text := own.before
	var protected []string
	if own.loaded == nil {
		state := "./" + strings.TrimSuffix(filepath.Base(own.path), ".toml") + ".state"
		text = fmt.Appendf(nil, preamble, render(escape(state), true))
	} else {
		protected = slices.Clone(own.loaded.Protect)
	}
	doc, err := parseTOML(own.path, text)
	if err != nil {
		return nil, err
	}
	var paths, tables string
	written := map[string]bool{}
	for _, c := range candidates {
		if !slices.Contains(protected, c.from.path) {
			protected = append(protected, c.from.path)
			paths += "\n  " + render(escape(c.from.path), true) + ","
		}
		if !c.present && !written[c.name] {
			tables, written[c.name] = tables+own.tables(c), true
		}
	}
	insert := func(at int, lines string) {
		doc.splices = append(doc.splices, splice{at, at, strings.ReplaceAll(lines, "\n", lineEnding(text))})
	}
	if i := slices.IndexFunc(doc.spans, func(s span) bool { return slices.Equal(s.path, []string{"protect"}) }); i >= 0 {
		insert(doc.spans[i].afterKey+bytes.IndexByte(text[doc.spans[i].afterKey:], '[')+1, paths)
	} else if paths != "" {
		insert(len(text)-len(bytes.TrimPrefix(text, []byte(byteOrderMark))), "protect = ["+paths+"\n]\n")
	}
	insert(len(text), tables)
	return doc.bytes(), nil
}

func (own *ownConfig) tables(c *candidate) string {
	var out strings.Builder
	comment := func(format string, args ...any) {
		out.WriteString("# " + terminal.Escape(fmt.Sprintf(format, args...)) + "\n")
	}
	rule := func(what, why, selectors string) {
		name := c.name + ": " + what
		for own.loaded != nil && slices.ContainsFunc(own.loaded.Rules, func(r *config.Rule) bool { return r.Name == name }) {
			name += " (new)"
		}
		fmt.Fprintf(&out, "\n# %s\n[[rules]]\nname = %q\nservers = [%q]\n%sdecision = \"allow\"\n", why, name, c.name, selectors)
	}
	out.WriteString("\n")
	comment("%q of %s, in %s", c.entry.name, c.from.name, cmp.Or(c.entry.project, c.from.path))
	if len(c.used) > 0 {
		comment("The client hands over %s.", strings.Join(slices.Compact(slices.Sorted(slices.Values(c.used))), ", "))
	}
	fmt.Fprintf(&out, "[servers.%s]\n%s\n", c.name, strings.Join(c.lines(), "\n"))
	if tools := c.readOnlyTools(); len(tools) > 0 {
		list := "tools = [\n"
		for _, tool := range tools {
			list += "  " + render(tool, true) + ",\n"
		}
		rule("read-only tools", "The server itself says that these only read. Take out any that can reach what the agent should not see.", list+"]\n")
	}
	for _, kind := range c.otherReads() {
		rule(kind, "Clients fetch "+kind+" unasked, and would wait for a review each time. Narrow the pattern if some are private.", kind+" = [\"*\"]\n")
	}
	return out.String()
}

// write replaces the config with text that is known to load, and returns its state folder.
func (own *ownConfig) write(text []byte) (state string, err error) {
	if now, _ := os.ReadFile(own.path); !bytes.Equal(now, own.before) {
		return "", fmt.Errorf("%s has changed meanwhile: run this again", own.path)
	}
	if bytes.Equal(text, own.before) {
		return own.loaded.State, nil
	}
	if err := os.MkdirAll(filepath.Dir(own.path), 0o700); err != nil {
		return "", err
	}
	draft := fmt.Sprintf("%s.%d.new", own.path, os.Getpid())
	if err := writeFile(draft, text); err != nil {
		return "", err
	}
	defer os.Remove(draft)
	if _, err := config.Load(draft); err != nil {
		return "", fmt.Errorf("%s would not load with more [servers.NAME] and [[rules]] at its end (%w): write its own in that form", own.path, withoutPosition(err))
	}
	if own.loaded != nil {
		if err := os.Chmod(own.path, 0o600); err != nil { // before it holds a secret
			return "", err
		}
	}
	if err := writeFile(own.path, text); err != nil {
		return "", err
	}
	cfg, err := config.Load(own.path)
	if err != nil {
		return "", err
	}
	return cfg.State, nil
}
