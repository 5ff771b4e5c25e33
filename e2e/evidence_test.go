package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
)

func TestCheckpointsArePostedAndVouchForTheLog(t *testing.T) {
	var kept transcript
	witness := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&kept, r.Body) }))
	defer witness.Close()
	g, _ := simple(t, allowAll+fmt.Sprintf("\naudit.post = %q", witness.URL))
	ran(t, g.Call("echo", "{}"))
	if g.postgres != "" { // replicas are given their new secret
		g.write("store.key", replicaKey+"\n"+strings.Repeat("5e", 32))
	}
	g.run("audit", "rotate")
	ran(t, g.Call("echo", "{}"))
	equal(t, "exit status", g.stop(), 0)
	contains(t, kept.String(), "\n6\n")
	decisions := g.events("decision")
	if decisions[0].Raw("/key") == decisions[1].Raw("/key") {
		t.Error("the gateway did not follow the rotation")
	}
	g.write("kept.txt", strings.ReplaceAll(kept.String(), "\n", "\r\n"))
	contains(t, g.run("audit", "verify", "--checkpoint", g.path("kept.txt")), "up to event 6", "no outside checkpoint covers")
}

// G25.
func TestAFakeEventInTextStaysText(t *testing.T) {
	const fake = "\n" + `{"seq":3,"key":"00000000","time":"2026-01-01T00:00:00Z","type":"approval","reviewer":"eve"}` + "\n"
	g, _ := simple(t, reviewAll)
	follow := g.command("audit", "log", "--follow", "--json", "--type", "rejection")
	id := held(t, g.Call("echo", `{"justification":`+strconv.Quote(fake)+`}`))
	out, err := follow.StdoutPipe()
	check(t, err)
	check(t, follow.Start())
	defer func() { _, _ = follow.Process.Kill(), follow.Wait() }()
	g.Call(fake, "{}")
	g.run("reject", id, "--reason", `no","reviewer":"eve`+fake+"end")
	line, err := bufio.NewReader(out).ReadString('\n')
	check(t, err)
	contains(t, line, `"type":"rejection"`, `\n{\"seq\":3,`)

	g.stop()
	equal(t, "lines", strings.Count(g.run("audit", "export"), "\n"), 4)
	equal(t, "rows", strings.Count(g.run("audit", "export", "--format", "csv"), "\n"), 5)
	equal(t, "forged events", g.run("audit", "log", "--reviewer", "eve")+g.run("audit", "log", "--type", "approval"), "")
	contains(t, g.run("audit", "verify"), "intact, with 4 events")
}
