package main

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

const repository = "../.."

// A page is one Markdown file of the repository.
type page struct {
	path   string // from the repository's root
	prose  string // all but the blocks
	blocks []*block
}

// A block is one fenced example.
type block struct {
	line           int
	language, text string
	file           string // the name that its first line gives it
	// notRun and runBy come from a comment above it: <!-- not run: WHY --> or <!-- run by FILE -->.
	notRun, runBy string
	followed      bool
}

var (
	fence     = regexp.MustCompile("(?ms)^(?:<!-- (?:not run: ([^\n]+)|run by (\\S+)) -->\n\n?)? *```(\\w*)\n(.*?)^ *```$")
	fileName  = regexp.MustCompile(`^(?:#|//) (\S+\.\w+)\n`)
	codeSpan  = regexp.MustCompile("`([^`\n]+)`")
	link      = regexp.MustCompile(`\]\(([^)#]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readPages(t *testing.T) (pages []*page) {
	root := os.DirFS(repository)
	must(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata", "templates", "dist", "build", "target"}, entry.Name()):
			return fs.SkipDir
		case filepath.Ext(path) != ".md":
			return nil
		}
		data, err := fs.ReadFile(root, path)
		pages = append(pages, parsePage(path, strings.ReplaceAll(string(data), "\r\n", "\n")))
		return err
	}))
	return pages
}

func parsePage(path, text string) *page {
	p := &page{path: path, prose: fence.ReplaceAllString(text, "")}
	for _, at := range fence.FindAllStringIndex(text, -1) {
		m := fence.FindStringSubmatch(text[at[0]:at[1]])
		b := &block{line: strings.Count(text[:at[0]], "\n") + 1, notRun: m[1], runBy: m[2], language: m[3], text: m[4]}
		if name := fileName.FindStringSubmatch(b.text); name != nil && b.language != "sh" {
			b.file = name[1]
		}
		p.blocks = append(p.blocks, b)
	}
	return p
}

// commands returns what a reader would type of a block.
func (b *block) commands() (typed string) {
	if b.language == "sh" {
		return b.text
	}
	for line := range strings.Lines(b.text) {
		if command, ok := strings.CutPrefix(line, "$ "); ok && b.language == "console" {
			typed += command
		}
	}
	return typed
}

func TestManualLinksResolve(t *testing.T) {
	pages, anchors, linked := readPages(t), map[string]bool{}, map[string]bool{}
	for _, p := range pages {
		for _, m := range heading.FindAllStringSubmatch(p.prose, -1) {
			anchors[p.path+"#"+strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")] = true
		}
	}
	for _, p := range pages {
		if strings.Contains(p.prose, "```") {
			t.Errorf("%s has a fence that these tests cannot read", p.path)
		}
		for _, m := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
			target := p.path
			if strings.HasPrefix(m[1], "https://") {
				continue
			} else if m[1] != "" {
				target = filepath.ToSlash(filepath.Join(filepath.Dir(p.path), m[1]))
			}
			if _, err := os.Stat(filepath.Join(repository, target)); err != nil || m[2] != "" && !anchors[target+"#"+m[2]] {
				t.Errorf("%s links to %s, which does not exist", p.path, m[0][1:])
			}
			linked[target] = linked[target] || p.path == "README.md"
		}
	}
	for _, p := range pages {
		if strings.HasPrefix(p.path, "docs/") && !linked[p.path] {
			t.Errorf("the README does not list %s", p.path)
		}
	}
}

// callsOf returns the arguments of each run of tollgate in a script. One that the shell would work out is "x".
func callsOf(t *testing.T, script string) (calls [][]string) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Errorf("%v in:\n%s", err, script)
		return nil
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "tollgate" {
			var args []string
			for _, word := range call.Args[1:] {
				args = append(args, cmp.Or(word.Lit(), "x"))
			}
			calls = append(calls, args)
		}
		return true
	})
	return calls
}

// parseCall reads a command line as main does, and runs nothing.
func parseCall(t *testing.T, where string, args []string) *command {
	cmd, flags := commands.named(args), commonFlags(new(invocation))
	if cmd == nil {
		t.Errorf("%s: %q is no command", where, args)
		return nil
	}
	cmd.setup(flags)
	if err := flags.Parse(args[len(cmd.words()):]); err != nil || !cmd.takes(flags.NArg()) {
		t.Errorf("%s: %q does not fit `%s`: %v", where, args, cmd.usage(), err)
	}
	return cmd
}

func TestEveryCommandsHelpHasAnExampleOfIt(t *testing.T) {
	for _, cmd := range commands.under() {
		shown := slices.ContainsFunc(callsOf(t, cmd.example), func(args []string) bool { return parseCall(t, cmd.name, args) == cmd })
		if !shown || cmd.summary == "" || !strings.Contains(cmd.help(cmd.ownFlags()), cmd.example) {
			t.Errorf("the help of %s lacks a summary, or an example that runs it", cmd.name)
		}
	}
}

// The blocks that cannot be run, and the commands that a sentence names, must at least exist.
func TestManualNamesRealCommandsAndFlags(t *testing.T) {
	for _, p := range readPages(t) {
		for _, b := range p.blocks {
			for _, args := range callsOf(t, b.commands()) {
				parseCall(t, p.path, args)
			}
		}
		for _, m := range codeSpan.FindAllStringSubmatch(p.prose, -1) {
			args := strings.Fields(m[1])
			if len(args) < 2 || args[0] != "tollgate" || slices.Contains([]string{"help", "--help", "--version"}, args[1]) {
				continue
			}
			cmd := commands.named(args[1:])
			if cmd == nil {
				if commands.under(slices.DeleteFunc(args[1:], func(word string) bool { return word == "…" })...) == nil {
					t.Errorf("%s: %s is no command, and no group of them", p.path, m[0])
				}
				continue
			}
			flags := commonFlags(new(invocation))
			cmd.setup(flags)
			for _, arg := range args {
				if name, ok := strings.CutPrefix(strings.Trim(arg, "[]"), "--"); ok && flags.Lookup(name) == nil {
					t.Errorf("%s: %s has no flag --%s", p.path, cmd.name, name)
				}
			}
		}
	}
}
