package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

func cliSection(b *bench) error {
	return b.brief(10, slowCell).measureParts(part{"commands", commands})
}

func commands(b *bench, echo string) (_ []goal, err error) {
	all := &offices{bench: b, echo: echo}
	defer func() { err = errors.Join(err, all.close()) }()
	inputs := map[string][]byte{}
	var tasks []task
	for _, find := range []func() ([]task, error){
		func() ([]task, error) { return authorTasks(b, echo, inputs) },
		all.reviewerCommands, all.auditorCommands,
	} {
		found, err := find()
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, found...)
	}
	return b.measureTasks("commands", tasks, bareStart, func(t task, out []byte) (observation, error) {
		return runBare(bytes.Join([][]byte{inputs[t.name], out}, nil))
	})
}

// printing is a task whose command must print want so many times.
func printing(p point, want string, times int, command func() *exec.Cmd) task {
	return task{p, func() (observation, error) {
		o, err := observe(command(), "")
		if err != nil {
			return o, err
		}
		return o.holding(want, times)
	}}
}

// authorTasks notes in inputs what each task reads.
func authorTasks(b *bench, echo string, inputs map[string][]byte) ([]task, error) {
	policy, policyErr := buildGoGuest("prefix")
	s, siteErr := b.newGuardedSite(echo, "")
	wide, wideErr := b.newCatalogue(echo)
	if err := errors.Join(policyErr, siteErr, wideErr); err != nil {
		return nil, err
	}
	tasks := []task{
		printing(point{name: "--version"}, "tollgate", 1, func() *exec.Cmd { return s.program("--version") }),
		printing(point{name: "check, 2 tools"}, `"listed"`, 2, func() *exec.Cmd { return s.command("check", "--json") }),
		printing(point{name: "check, 1,100 tools and 200 rules"}, `"listed"`, 1100, func() *exec.Cmd { return wide.command("check", "--json") }),
	}
	for _, p := range b.within(sizePoints("eval,", append(gatewaySizes[:1:1], wideSizes[4:]...))) {
		inputs[p.name] = newWorkload(wire.ReadTool, project, p.amount).arguments(1)
		tasks = append(tasks, printing(p, "allow", 0, func() *exec.Cmd {
			cmd := s.command("eval", "echo", wire.ReadTool, "-")
			cmd.Stdin = bytes.NewReader(inputs[p.name])
			return cmd
		}))
	}
	for _, p := range countPoints("test, %s cases", 10, 1000, caseCount) {
		file := filepath.Join(s.home, fmt.Sprint(p.amount, "_test.toml"))
		inputs[p.name] = makeCases(policy, p.amount)
		if err := os.WriteFile(file, inputs[p.name], 0o600); err != nil {
			return nil, err
		}
		tasks = append(tasks, printing(p, fmt.Sprint(p.amount, " cases passed"), 1, func() *exec.Cmd { return s.program("test", file) }))
	}
	return tasks, nil
}

func (all *offices) reviewerCommands() (tasks []task, _ error) {
	for _, q := range all.queues() {
		o, err := all.open(q)
		if err != nil {
			return nil, err
		}
		shown := q.requests
		if q.diff {
			shown *= 2
		}
		tasks = append(tasks, printing(q.of("pending"), wire.End, shown, func() *exec.Cmd { return o.site.command("pending") }))
	}
	o, err := all.open(queue{})
	if err != nil {
		return nil, err
	}
	for _, p := range all.approvalPoints() {
		tasks = append(tasks, o.approval(p, func(request string) (observation, error) {
			return observe(o.site.command("approve", request), "Approved "+request)
		}))
	}
	return tasks, nil
}

func (b *bench) approvalPoints() []point {
	return b.within(sizePoints("approve,", append(gatewaySizes[:1:1], wideSizes[4:]...)))
}

func (all *offices) auditorCommands() (tasks []task, _ error) {
	for _, p := range all.logPoints("audit log, %s events") {
		o, err := all.openWithLog(int64(p.amount))
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, printing(p, "\n", p.amount, func() *exec.Cmd { return o.site.command("audit", "log") }))
	}
	return tasks, nil
}

func (b *bench) logPoints(format string) []point {
	return countPoints(format, int(b.events/100), int(b.events/10))
}
