package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

func sandboxSection(b *bench) error {
	return b.brief(10, slowCell).measureParts(part{"sandbox", sandboxed})
}

// A chore is one use of the sandbox's tools, and the same with the package os.
type chore struct {
	point
	tool, arguments string
	plain           func() error
	// done says whether the tool did it, given the text of its result.
	done func(text string) bool
}

func sandboxed(b *bench, _ string) (goals []goal, err error) {
	root, err := os.MkdirTemp(b.dir, "sandbox-")
	if err != nil {
		return nil, err
	}
	chores, err := b.chores(root)
	if err != nil {
		return nil, err
	}
	s, err := b.newSiteOf(fmt.Sprintf("default = \"allow\"\n[servers.project]\nsandbox = %q\n", root))
	if err != nil {
		return nil, err
	}
	err = s.session(func(c *client) (err error) {
		var tasks []task
		plain := map[string]func() error{}
		for _, chore := range chores {
			tasks, plain[chore.name] = append(tasks, task{chore.point, func() (observation, error) { return c.do(chore) }}), chore.plain
		}
		goals, err = b.measureTasks("sandbox", tasks, plainFiles, func(t task, _ []byte) (o observation, err error) {
			o.took, err = timed(plain[t.name])()
			return o, err
		})
		return err
	})
	return goals, err
}

func (c *client) do(chore chore) (observation, error) {
	c.allow(0)
	a, took, err := c.exchange("tools/call", `{"name":"`+chore.tool+`","arguments":`+chore.arguments+"}")
	c.echoed++
	if err == nil && !chore.done(echoedText(a.envelope).AsString()) {
		err = fmt.Errorf("it was not done: %.300s", a.line)
	}
	return observation{took: took, out: []byte{}}, err
}

func (b *bench) chores(root string) (chores []chore, err error) {
	var writes []chore
	for _, p := range b.within(sizePoints("", wideSizes)) {
		quoted := `"` + string(makeText(rand.New(rand.NewPCG(5, 6)), p.amount)) + `"`
		content, name := jsontree.MustParse(quoted).AsString(), fmt.Sprint(p.amount, ".txt")
		data, from, to := []byte(content), filepath.Join(root, name), filepath.Join(root, "new-"+name)
		err = errors.Join(err, os.WriteFile(from, data, 0o600))
		chores = append(chores, chore{
			p.of("read_file"), "read_file", fmt.Sprintf(`{"path":%q}`, name),
			func() error { _, err := os.ReadFile(from); return err },
			func(text string) bool { return text == content },
		})
		writes = append(writes, chore{
			p.of("write_file"), "write_file", fmt.Sprintf(`{"path":"new-%s","content":%s}`, name, quoted),
			func() error { return replaceFile(to+".plain", data) },
			func(string) bool {
				written, err := os.ReadFile(to)
				return errors.Join(err, os.WriteFile(to, nil, 0o600)) == nil && bytes.Equal(written, data)
			},
		})
	}
	chores = append(chores, writes...)
	for _, p := range countPoints("list_files, %s names", 100, 1000) {
		dir := filepath.Join(root, fmt.Sprint(p.amount))
		err = errors.Join(err, os.Mkdir(dir, 0o700))
		for n := range p.amount {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint("file", n, ".go")), nil, 0o600))
		}
		chores = append(chores, chore{
			p, "list_files", fmt.Sprintf(`{"path":"%d"}`, p.amount),
			func() error { _, err := os.ReadDir(dir); return err },
			func(text string) bool { return strings.Count(text, ".go") == p.amount },
		})
	}
	return chores, err
}

// replaceFile leaves the old file or the new one whole, as the sandbox does.
func replaceFile(path string, content []byte) error {
	file, err := os.Create(path + ".new")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Sync(), file.Close(), os.Rename(file.Name(), path))
}
