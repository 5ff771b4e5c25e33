package harness

import (
	"fmt"
	"os"

	"github.com/tollgate-mcp/tollgate/host/config"
)

// A Case is a call of a test file, and what it expects, for a person to read.
type Case struct {
	Name      string `json:"name"`
	Server    string `json:"server"`
	Tool      string `json:"tool"`
	Principal string `json:"principal"`
	Arguments string `json:"arguments_text"`
	Expects   []Want `json:"expects"`
}

// A Want is one expectation of a case.
type Want struct {
	Key  string `json:"key"`
	Want string `json:"want"`
}

// List returns the cases of the test file that a config names. It loads no plugin.
func List(cfg *config.Config) ([]Case, error) {
	var f reader
	if err := f.read(cfg.Cases, nil); err != nil {
		return nil, err
	}
	tested, _ := os.Stat(f.configPath) // a file that is not there is no config's
	if own, _ := os.Stat(cfg.Path); !os.SameFile(tested, own) {
		return nil, fmt.Errorf("%s does not test %s, whose `cases` names it: make that its `config`", cfg.Cases, cfg.Path)
	}
	var all []Case
	for _, c := range f.cases {
		all = append(all, Case{c.name, c.Server, c.Name, c.Caller.Principal, string(c.Input().Raw()), c.want.list()})
	}
	return all, nil
}

func (e *expectation) list() (all []Want) {
	for _, w := range []Want{
		{"verdict", e.verdict}, {"risk", string(e.risk.Raw())}, {"role", e.role}, {"ttl", e.ttl},
		{"rule", e.rule}, {"code", e.code}, {"reason", e.reason}, {"projection", string(e.projection.Raw())}, {"screened", string(e.screened.Raw())},
		{"tokens", e.guidance.tokens}, {"uncovered", e.guidance.uncovered}, {"marks", e.guidance.marks}, {"fallback", e.guidance.fallback},
	} {
		if w.Want != "" {
			all = append(all, w)
		}
	}
	if e.maxFuel > 0 {
		all = append(all, Want{"fuel", fmt.Sprint("at most ", e.maxFuel)})
	}
	return all
}
