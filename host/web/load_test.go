package web_test

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
)

func TestOverloadIsRefusedBeforeTheBodyIsRead(t *testing.T) {
	t.Parallel()
	g := start(t, principal("ana")+principal("bob")+"[http]\nmax_requests = 1")
	body := callBody("sleep", "1h")
	conn := g.dial(g.head("ana-token", "sleep", len(body)) + body)
	eventually(t, "the call runs", func() bool { return g.saw("called sleep") == 1 })

	unsent := g.dial(g.head("bob-token", "echo", 60<<20))
	read(must(http.ReadResponse(bufio.NewReader(unsent), nil))).is(t, 503, "Retry-After:[1]", "max_requests")
	read(g.open("GET", strings.TrimSuffix(g.url, "mcp")+"healthz", "", nil)).is(t, 200)
	conn.Close()
	eventually(t, "there is room again", func() bool { return g.post("bob-token", "echo", "").StatusCode == 200 })
}

func TestProcessesAreBoundedAcrossPrincipals(t *testing.T) {
	t.Parallel()
	people := principal("ana") + principal("bob") + principal("cy") + "[http]\nmax_processes = 2\n"
	g := start(t, people)
	g.post("ana-token", "echo", "one").is(t, 200, "one")
	g.post("bob-token", "echo", "two").is(t, 200, "two")
	g.post("cy-token", "echo", "three").is(t, 200, "max_processes")
	g.post("ana-token", "echo", "four").is(t, 200, "four")
	if started := g.saw("started"); started != 2 {
		t.Errorf("%d servers were started", started)
	}
	contains(t, g.log.String(), "raise max_processes")

	g.reload(people + "[servers.up]\nshared = true") // which ends the two, and is not counted
	for _, name := range []string{"ana", "bob", "cy"} {
		g.post(name+"-token", "echo", "five").is(t, 200, "five")
	}
	g.reload(people)
	eventually(t, "there is room again", func() bool { return strings.Contains(g.post("cy-token", "echo", "six").text, "six") })
}
