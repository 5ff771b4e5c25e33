package mcptest

import (
	"bufio"
	"cmp"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// process is the running end of a Server.
type process struct {
	path    string
	replies sync.Map // a chan Message for each id that it has asked under
	listens sync.Map // the filter of each open subscriptions/listen, by id
	deaf    atomic.Bool

	mu sync.Mutex // guards stdout and Tools
	Script
}

// Serve makes this process the server whose script is at path, until its input ends. Call it from TestMain.
func Serve(path string) {
	p := &process{path: path}
	text, err := os.ReadFile(path)
	must(err)
	must(json.Unmarshal(text, &p.Script, json.RejectUnknownMembers(true)))
	record, err := os.OpenFile(path+".log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(err)
	if p.Stubborn {
		signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
		defer time.Sleep(2 * Patience) // a failed test leaves nothing behind for long
	}
	fmt.Fprintln(record, encode(map[string]any{"method": Started, "params": map[string]any{"pid": os.Getpid(), "args": os.Args, "env": os.Environ()}}))
	p.follow(p.Start, Message{})
	for in := bufio.NewReader(os.Stdin); ; {
		if _, _ = in.Peek(1); p.deaf.Load() { // the read below has any error
			time.Sleep(2 * Patience)
		}
		line, err := in.ReadString('\n')
		if err != nil {
			return
		}
		_, err = record.WriteString(line)
		must(err)
		if !p.Silent {
			p.receive(Parse(strings.TrimSuffix(line, "\n")))
		}
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (p *process) receive(m Message) {
	switch method := m.Get("/method"); {
	case method == "":
		if asker, ok := p.replies.LoadAndDelete(m.Raw("/id")); ok {
			asker.(chan Message) <- m
		}
	case method == "notifications/cancelled":
		p.listens.Delete(m.Raw("/params/requestId"))
	case m.Raw("/id") == "":
	case method == "tools/call" || p.On[method] != nil:
		var steps []Step
		must(json.Unmarshal([]byte(cmp.Or(m.Raw("/params/arguments/steps"), "[]")), &steps))
		go func() {
			if !p.follow(append(steps, p.On[method]...), m) {
				p.serve(m, m.Raw("/params"))
			}
		}()
	default:
		p.serve(m, m.Raw("/params"))
	}
}

func (p *process) page(cursor string) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	start, _ := strconv.Atoi(cursor) // any other starts over
	end := min(len(p.Tools), start+cmp.Or(p.PageSize, len(p.Tools)))
	var tools []jsontext.Value
	for _, tool := range p.Tools[start:end] {
		if tool.Kind() == '"' {
			tool = jsontext.Value(`{"name":` + string(tool) + `,"inputSchema":{"type":"object"}}`)
		}
		tools = append(tools, tool)
	}
	page := map[string]any{"tools": tools}
	if p.StuckCursor != nil {
		page["nextCursor"] = *p.StuckCursor
	} else if end < len(p.Tools) {
		page["nextCursor"] = strconv.Itoa(end)
	}
	return encode(page)
}

func (p *process) follow(steps []Step, call Message) (answered bool) {
	for _, step := range steps {
		switch {
		case step.Say != "":
			p.say(step.Say)
		case step.Complain != "":
			fmt.Fprint(os.Stderr, strings.Repeat(step.Complain, max(1, step.Times)))
		case step.Progress > 0:
			for i := range step.Progress {
				p.say(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":%s,"progress":%d}}`,
					cmp.Or(call.Raw("/params/_meta/progressToken"), call.Raw("/id")), i+1))
			}
		case step.Await != "":
			for _, err := os.Stat(p.path + "." + step.Await); err != nil; _, err = os.Stat(p.path + "." + step.Await) {
				time.Sleep(10 * time.Millisecond)
			}
		case step.SetTools != nil:
			p.mu.Lock()
			p.Tools = step.SetTools
			p.mu.Unlock()
			p.publish("toolsListChanged", "tools/list_changed", map[string]any{})
		case step.Announce != "":
			p.publish(step.Announce+"ListChanged", step.Announce+"/list_changed", map[string]any{})
		case step.Update != "":
			p.publish("resourceSubscriptions", "resources/updated", map[string]any{"uri": step.Update})
		case step.Log != "":
			p.say(fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/message","params":{"level":%q,"data":"news"}}`, step.Log))
		case step.Sleep > 0:
			time.Sleep(time.Duration(step.Sleep) * time.Millisecond)
		case step.StopReading:
			p.deaf.Store(true)
		case step.Exit != 0:
			os.Exit(step.Exit)
		default:
			p.conclude(step, call)
			answered = true
		}
	}
	return answered
}

func (p *process) conclude(step Step, call Message) {
	switch {
	case step.Ignore:
	case step.Ask != "" && p.modern() && call.Raw("/params/inputResponses") != "":
		p.serve(call, call.Raw("/params"))
	case step.Ask != "" && p.modern():
		p.answer(call, "result", fmt.Sprintf(`{"resultType":"input_required","requestState":%q,"inputRequests":{"question":{"method":%q,"params":%s}}}`,
			ServerState, step.Ask, cmp.Or(step.Params, "{}")))
	case step.Ask != "":
		reply := make(chan Message, 1)
		p.replies.Store(call.Raw("/id"), reply) // the call's own id, since each direction has its own
		p.say(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":%q,"params":%s}`, call.Raw("/id"), step.Ask, cmp.Or(step.Params, "{}")))
		p.serve(call, (<-reply).Line)
	case step.Result != "":
		p.answer(call, "result", step.Result)
	case step.Error != "":
		p.answer(call, "error", step.Error)
	default:
		p.answer(call, "result", `{"content":[{"type":"text","text":"`+strings.Repeat("x", step.Fill)+`"}]}`)
	}
}

// answer writes the id last, as the TypeScript SDK does.
func (p *process) answer(to Message, part, value string) {
	p.say(`{"` + part + `":` + value + `,"jsonrpc":"2.0","id":` + to.Raw("/id") + `}`)
}

func (p *process) say(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	fmt.Println(line)
}
