//go:build linux

package faults

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sys/unix"
)

// The upstream's tools. The rules in site_test.go say what each is for.
const (
	read   = "read"
	write  = "write"
	pay    = "pay"
	spend  = "spend"
	search = "search"
	deploy = "deploy"
)

var tools = []string{read, write, pay, spend, search, deploy}

// arguments are those of every tool.
type arguments struct {
	N      int64 `json:"n"` // only a repeat has the same
	Budget int64 `json:"budget,omitzero"`
	// The rest tell the upstream how to answer.
	Wait    int    `json:"wait,omitzero"` // milliseconds
	Pad     int    `json:"pad,omitzero"`  // bytes
	Fail    string `json:"fail,omitzero"` // "die" or "hang"
	Ballast string `json:"ballast,omitzero"`
}

// A run is one line of the upstream's own record.
type run struct {
	Tool   string
	N      int64
	Budget int64
}

// serveUpstream is an MCP server on stdio that appends each call to a file before it answers. It ends with its input.
func serveUpstream(path string) {
	record, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(err)
	for in := bufio.NewReader(os.Stdin); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		var request struct {
			ID     jsontext.Value `json:"id"`
			Method string         `json:"method"`
			Params struct {
				Name      string    `json:"name"`
				Arguments arguments `json:"arguments"`
			} `json:"params"`
		}
		must(json.Unmarshal(line, &request))
		answer := func(kind string, value object) {
			if request.ID != nil {
				_, _ = os.Stdout.Write(append(marshal(object{"jsonrpc": "2.0", "id": request.ID, kind: value}), '\n')) // the gateway may be dead
			}
		}
		switch a := request.Params.Arguments; request.Method {
		case "initialize":
			answer("result", object{"protocolVersion": legacyRevision, "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "up", "version": "1"}})
		case "tools/list":
			answer("result", object{"tools": definitions()})
		case "tools/call":
			_, err := record.Write(append(marshal(run{request.Params.Name, a.N, a.Budget}), '\n'))
			must(err)
			fail(a.Fail)
			// Answers take a moment, so that a fault finds calls that have run and are not answered.
			time.AfterFunc(time.Duration(a.Wait)*time.Millisecond+rand.N(3*time.Millisecond), func() {
				answer("result", object{"content": []object{{"type": "text", "text": resultOf(a.N) + strings.Repeat(".", a.Pad)}}})
			})
		default:
			answer("error", object{"code": -32601, "message": "no such method"})
		}
	}
}

func resultOf(n int64) string { return fmt.Sprintf("ran %d.", n) }

func definitions() (all []object) {
	for _, name := range tools {
		all = append(all, object{"name": name, "inputSchema": object{"type": "object"}, "annotations": object{"readOnlyHint": name == read || name == search}})
	}
	return all
}

func fail(how string) {
	switch how {
	case "die":
		must(unix.Kill(os.Getpid(), unix.SIGKILL))
	case "hang": // it reads nothing more, and leaves when the gateway closes its input
		for stdin := []unix.PollFd{{}}; stdin[0].Revents == 0; {
			_, _ = unix.Poll(stdin, -1) // a signal interrupts it
		}
		os.Exit(0)
	}
}
