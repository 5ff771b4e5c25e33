package main

import (
	"context"
	_ "embed" // for the config and the scenarios
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/pelletier/go-toml/v2"

	"github.com/tollgate-mcp/tollgate/host"
)

var (
	//go:embed tollgate.toml
	policy string
	//go:embed scenarios_test.toml
	scenarioFile []byte
)

const (
	agent = "agent"
	lead  = "security-lead"
)

// ranks are the reviewers, lowest first. Each is named after a role, and holds those below it too.
var ranks = []string{"resource-owner", "security-analyst", lead}

const analystTable = `
[analyst]
url = "${AI_BASE_URL}"
key = "${AI_API_KEY}"
model = "${AI_MODEL}"
`

type scenario struct {
	Name, Tool string
	Arguments  map[string]any
}

// A lab is a gateway in a folder of its own, before the seven tools.
type lab struct {
	*host.Gateway
	dir       string
	tokens    map[string]string // of the agent and each reviewer
	scenarios []scenario
	runs      atomic.Int64
	tampered  bool
}

func open(ctx context.Context, dir string, log *slog.Logger) (*lab, error) {
	l, config := &lab{dir: dir, tokens: map[string]string{}}, policy
	enrol := func(table, name string) {
		token, sum := host.NewToken()
		l.tokens[name] = token
		config += fmt.Sprintf("\n[%s.%s]\ntoken_sha256 = %q\n", table, name, sum)
	}
	enrol("principals", agent)
	var roles string
	for _, name := range ranks {
		enrol("reviewers", name)
		roles += fmt.Sprintf("%q,", name)
		config += "roles = [" + roles + "]\n"
	}
	if os.Getenv("AI_BASE_URL") != "" && os.Getenv("AI_API_KEY") != "" && os.Getenv("AI_MODEL") != "" {
		config += analystTable
	}
	var file struct{ Cases []scenario }
	path := filepath.Join(dir, "tollgate.toml")
	err := errors.Join(toml.Unmarshal(scenarioFile, &file),
		os.WriteFile(path, []byte(config), 0o600), os.WriteFile(filepath.Join(dir, "scenarios_test.toml"), scenarioFile, 0o600))
	if l.scenarios = file.Cases; err == nil {
		l.Gateway, err = host.Open(ctx, path, host.Options{Log: log, Tools: map[string][]host.Tool{"lab": tools(&l.runs)}})
	}
	return l, err
}

func (l *lab) reviewer(ctx context.Context, name string) (*host.Reviewer, error) {
	return l.Reviewer(ctx, l.tokens[name])
}
