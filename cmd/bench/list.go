package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/call"
)

const (
	serverCount = 20
	// listPause is longer than tollgate trusts a server's list.
	listPause = 2100 * time.Millisecond
)

// Each server has a tool for each verb and noun, and a rule for each verb but the last.
var (
	toolVerbs = []string{"delete", "create", "update", "move", "export", "import", "get", "list", "search", "watch", "count"}
	toolNouns = []string{"issue", "comment", "document", "release", "label"}
)

// toolFormat takes a verb, a noun and a server. It is a definition less its name, and about 1 kB long.
const toolFormat = `"title":"%[1]s %[2]s","description":"Use this to %[1]s one %[2]s or more in the %[3]s workspace. ` +
	`The caller must be a member of the project.\n\nResults come in pages: pass \"cursor\" from one answer to get the next. ` +
	`Prefer a narrow filter, since a large answer is cut short.","inputSchema":{"type":"object","properties":{` +
	`"project":{"type":"string","description":"The project's name in %[3]s","minLength":1},` +
	`"%[2]s_id":{"type":"integer","description":"The number of the %[2]s to %[1]s","minimum":1},` +
	`"path":{"type":"string","description":"A file to read from or write to"},` +
	`"state":{"type":"string","enum":["open","closed","all"],"default":"open"},` +
	`"labels":{"type":"array","items":{"type":"string"},"description":"Only those with all of these labels"},` +
	`"page":{"type":"object","properties":{"cursor":{"type":"string"},"size":{"type":"integer","minimum":1,"maximum":100}}}},` +
	`"required":["project"],"additionalProperties":false},"annotations":{"readOnlyHint":%[4]t,"openWorldHint":true}}`

// A catalogue is a site with many servers.
type catalogue struct {
	*site
	shown map[string]string // each definition that a list must hold, by name
	files []string          // each server's tools
}

func (b *bench) newCatalogue(echo string) (*catalogue, error) {
	dir, err := os.MkdirTemp(b.dir, "tools-")
	if err != nil {
		return nil, err
	}
	c, config := &catalogue{shown: map[string]string{}}, new(strings.Builder)
	for n := range serverCount {
		server := fmt.Sprint("team", n)
		var tools []string
		for v, verb := range toolVerbs {
			for _, noun := range toolNouns {
				name, rest := verb+"_"+noun, fmt.Sprintf(toolFormat, verb, noun, server, v > 5)
				if tools = append(tools, fmt.Sprintf(`{"name":%q,%s`, name, rest)); verb != "delete" {
					c.shown[server+"_"+name] = fmt.Sprintf(`{"name":%q,%s`, server+"_"+name, rest)
				}
			}
		}
		file := filepath.Join(dir, server+".json")
		if err := os.WriteFile(file, []byte(`{"tools":[`+strings.Join(tools, ",")+`]}`), 0o600); err != nil {
			return nil, err
		}
		c.files = append(c.files, file)
		fmt.Fprintf(config, "\n[servers.%s]\ncommand = %q\nargs = [%q]\n%s", server, echo, file, serverRules(server))
	}
	c.site, err = b.newSiteOf("default = \"review\"\n" + config.String())
	return c, err
}

func serverRules(server string) (rules string) {
	for v, verb := range toolVerbs[:ruleCount/serverCount] {
		vote := `decision = "allow"`
		switch {
		case verb == "delete":
			vote = `decision = "deny"`
		case v <= 2:
			vote = `decision = "review"`
		case v <= 5:
			vote = fmt.Sprintf("policy = \"std/paths\"\nsettings = { arguments = [\"/path\"], roots = [\"/srv/%s/%s\"] }", server, verb)
		}
		rules += fmt.Sprintf("\n[[rules]]\nservers = [%q]\ntools = [\"%s_*\"]\n%s\n", server, verb, vote)
	}
	return rules
}

// asked counts the lists that the servers have given.
func (c *catalogue) asked() (lists int) {
	for _, file := range c.files {
		if info, err := os.Stat(file + wire.AskedSuffix); err == nil {
			lists += int(info.Size())
		}
	}
	return lists
}

// list times one list. The sample's calls are those that reached a server meanwhile.
func (c *catalogue) list(through *client) (sample, error) {
	through.allow(0)
	before := c.asked()
	a, took, err := through.exchange("tools/list", `{}`)
	if err != nil {
		return sample{}, err
	}
	s := sample{calls: c.asked() - before, latencies: []time.Duration{took}}
	return s, c.check(a)
}

func (c *catalogue) check(a answer) error {
	seen := map[string]bool{}
	for tool := range a.envelope.Get("result", "tools").Children() {
		name := tool.Get("name").AsString()
		if name == call.ResumeTool { // the gateway's own
			continue
		}
		if seen[name] || string(tool.Raw()) != c.shown[name] {
			return fmt.Errorf("the list should not hold %.300s", tool.Raw())
		}
		seen[name] = true
	}
	if len(seen) != len(c.shown) {
		return fmt.Errorf("the list holds %d tools, not %d: %.300s", len(seen), len(c.shown), a.line)
	}
	return nil
}

// first times the first list of a new process.
func (c *catalogue) first(time.Duration) (sample, error) {
	through, err := c.connect(c.serve()) // the handshake waits for the servers
	if err != nil {
		return sample{}, err
	}
	s, err := c.list(through)
	return s, errors.Join(err, through.close())
}

func list(b *bench, echo string) (goals []goal, err error) {
	const cell = "list"
	var sites [3]*catalogue
	for i := range sites {
		if sites[i], err = b.newCatalogue(echo); err != nil {
			return nil, err
		}
	}
	fresh, restarted, lasting := sites[0], sites[1], sites[2]
	through, err := b.connect(lasting.serve())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, through.close()) }()
	after := func(pause time.Duration) func(time.Duration) (sample, error) {
		return func(time.Duration) (sample, error) {
			if _, err := lasting.list(through); err != nil {
				return sample{}, err
			}
			time.Sleep(pause)
			return lasting.list(through)
		}
	}
	listed, _, err := through.exchange("tools/list", `{}`)
	if err != nil {
		return nil, err
	}
	r, err := b.interleave([]trial{
		scans(cell, bytes.Clone(listed.line)),
		{key{"first-sight", cell}, func(length time.Duration) (sample, error) {
			s, err := fresh.first(length)
			return s, errors.Join(err, os.RemoveAll(filepath.Join(fresh.home, "state")))
		}},
		{key{"first", cell}, restarted.first},
		{key{"repeat", cell}, after(0)},
		{key{"after-a-pause", cell}, after(listPause)},
	})
	if err != nil {
		return nil, err
	}
	rows, p50 := []string{"first-sight", "first", "repeat", "after-a-pause"}, r.milliseconds("p50, ms", cell, 0.5)
	printTable(cell, rows, p50, r.milliseconds("Slowest, ms", cell, 1), column{"Servers asked", func(row string) float64 {
		return r.median(key{row, cell}, func(s sample) float64 { return float64(s.calls) })
	}})
	for _, row := range rows {
		goals = append(goals, atMost("Listing 1,000 tools, "+row+", ms", p50.figure(row), 20).beside(jsonScan, p50.figure(jsonScan)))
	}
	return goals, nil
}
