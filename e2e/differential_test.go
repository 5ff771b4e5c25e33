package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
	"github.com/tollgate-mcp/tollgate/internal/mcptest"
)

// A place is how a TypeScript client reaches a server.
type place struct {
	URL     string            `json:"url,omitzero"`
	Command string            `json:"command,omitzero"`
	Args    []string          `json:"args,omitzero"`
	Env     map[string]string `json:"env,omitzero"`
}

// officialServers configures the three servers, and returns the ways to them: directly, or through the gateway on "stdio" or "http".
func (s *site) officialServers(node, way string) map[string]place {
	work := s.path("work")
	check(s.t, os.Mkdir(work, 0o700))
	places := map[string]place{
		"everything": {Command: node, Args: []string{official(s.t, "server-everything/dist/index.js")}},
		"memory":     {Command: node, Args: []string{official(s.t, "server-memory/dist/index.js")}, Env: map[string]string{"MEMORY_FILE_PATH": s.path("graph.jsonl")}},
		"files":      {Command: node, Args: []string{official(s.t, "server-filesystem/dist/index.js"), work}},
	}
	for _, name := range []string{"everything", "memory", "files"} {
		s.servers += fmt.Sprintf("[servers.%s]\ncommand = '%s'\nargs = ['%s']\n", name, node, strings.Join(places[name].Args, "', '"))
		for variable, value := range places[name].Env {
			s.servers += fmt.Sprintf("env.%s = '%s'\n", variable, value)
		}
	}
	switch s.configure(allowAll + "\nanonymous = true"); way {
	case "stdio":
		return map[string]place{"gateway": {Command: s.binary, Args: s.command("serve").Args[1:], Env: map[string]string{"HOME": shared}}}
	case "http":
		return map[string]place{"gateway": {URL: s.endpoint()}}
	}
	return places
}

var timeOfDay = regexp.MustCompile(`\d+:\d\d:\d\d\W+[AP]M`)

// tour returns what a client gets, with the site's folder and the time of day left out.
func (s *site) tour(node, client, way string) (lines []string) {
	places, err := json.Marshal(s.officialServers(node, way))
	check(s.t, err)
	tour, err := filepath.Abs(filepath.Join("node", "tour.js"))
	check(s.t, err)
	out := strings.ReplaceAll(s.output(node, tour, client, string(places), s.path("work")), s.dir, "DIR")
	return slices.Collect(strings.Lines(timeOfDay.ReplaceAllString(out, "TIME")))
}

// inLegacyForm takes out what the modern revision adds to each result and update.
func inLegacyForm(line string) string {
	root := jsontree.MustParse(line)
	value := root.Get("value").AppendWith(nil, []jsontree.Member{{Name: "resultType"}, {Name: "cacheScope"}, {Name: "ttlMs"}, {Name: "_meta"}}...)
	return string(root.AppendWith(nil, jsontree.Member{Name: "value", JSON: value})) + "\n"
}

func TestOfficialClientsGetTheSameJSONWithAndWithoutTollgate(t *testing.T) {
	node, base := needNode22(t), newSite(t)
	direct := base.tour(node, "old", "direct")
	if len(direct) < 70 {
		t.Fatalf("the tour is too short to show much: %s", direct)
	}
	for _, client := range []string{"old", "new", "modern"} {
		for _, way := range []string{"stdio", "http"} {
			t.Run(client+" on "+way, func(t *testing.T) {
				got, want := newSite(t).tour(node, client, way), slices.Clone(direct)
				if client == "modern" { // which gets no log outside of a request
					want = slices.DeleteFunc(want, func(line string) bool { return mcptest.Parse(line).Get("/what") == "log" })
					for i := range got {
						got[i] = inLegacyForm(got[i])
					}
				}
				equal(t, "lines", len(got), len(want))
				for i := range min(len(got), len(want)) {
					equal(t, "through tollgate", got[i], want[i])
				}
			})
		}
	}
}

func TestTheInspectorPrintsTheSameWithAndWithoutTollgate(t *testing.T) {
	node, inspector := needNode22(t), official(t, "inspector/clients/launcher/build/index.js")
	inspect := func(s *site, way string) (outputs []string) {
		places := s.officialServers(node, way)
		config, err := json.Marshal(map[string]any{"mcpServers": places})
		check(s.t, err)
		s.write("inspector.json", strings.Replace(string(config), `"url"`, `"type":"http","url"`, 1))
		for _, request := range []struct{ server, flags string }{
			{"everything", "prompts/list"},
			{"everything", "tools/call --tool-name PREFIXget-sum --tool-arg a=1 b=2"},
			{"everything", "prompts/get --prompt-name PREFIXargs-prompt --prompt-args city=Oslo"},
			{"memory", "resources/read --uri memory://knowledge-graph"},
			{"files", "tools/call --tool-name PREFIXlist_allowed_directories"},
		} {
			server, prefix := request.server, ""
			if way != "direct" {
				server, prefix = "gateway", request.server+"_"
			}
			flags := strings.Fields("--cli --config inspector.json --server " + server + " --method " + strings.ReplaceAll(request.flags, "PREFIX", prefix))
			outputs = append(outputs, strings.NewReplacer(s.dir, "DIR", `"everything_`, `"`).Replace(s.output(node, append([]string{inspector}, flags...)...)))
		}
		return outputs
	}
	direct := inspect(newSite(t), "direct")
	contains(t, strings.Join(direct, ""), "simple-prompt", "is 3", "Oslo", "entities", "DIR")
	for _, way := range []string{"stdio", "http"} {
		t.Run(way, func(t *testing.T) { equal(t, "the output", inspect(newSite(t), way), direct) })
	}
}
