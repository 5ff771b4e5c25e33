package replay

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// A savedCase is a record as package harness reads it.
type savedCase struct {
	Name      string    `toml:"name"`
	Server    string    `toml:"server"`
	Kind      string    `toml:"kind,omitempty"`
	Tool      string    `toml:"tool"`
	Arguments string    `toml:"arguments"`
	Want      string    `toml:"want"`
	Code      call.Code `toml:"code,omitempty"`
	Principal struct {
		Name   string   `toml:"name"`
		Scopes []string `toml:"scopes,omitempty"`
		Groups []string `toml:"groups,omitempty"`
	} `toml:"principal,inline"`
	Client     string    `toml:"client,omitempty"`
	Time       time.Time `toml:"time"`
	Tokens     []string  `toml:"tokens,omitempty"`
	Marks      []string  `toml:"marks,omitempty"`
	Exceeded   []string  `toml:"exceeded,omitempty"`
	Preview    string    `toml:"preview,omitempty"`
	Definition string    `toml:"definition"`
	Mutate     bool      `toml:"mutate"` // a reshaped call would ask for facts that nobody recorded
	Asked      []Fact    `toml:"asked,omitempty"`
}

// Save adds the call as a case to the test file at path. A new file tests the config at configPath, and only its owner can read it.
// The case wants the recorded verdict, unless want is set.
func (r *Record) Save(path, configPath string, want *call.Verdict) error {
	c, err := r.testCase(want)
	if err != nil {
		return err
	}
	old, err := os.ReadFile(path)
	file := map[string]any{"cases": []*savedCase{c}}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		file["config"] = relativeTo(path, configPath)
	case err != nil:
		return err
	case bytes.Contains(old, []byte(c.Name)):
		return fmt.Errorf("%s already has call %s: remove that case, or name another file", path, r.ID)
	}
	text, err := toml.Marshal(file)
	if len(old) > 0 {
		text = append([]byte("\n"), text...)
	}
	if err == nil {
		err = toml.Unmarshal(append(bytes.TrimPrefix(old, []byte("\uFEFF")), text...), new(map[string]any))
	}
	if err != nil {
		return fmt.Errorf("%s would not be TOML with this case added, and is unchanged: name a new file (%w)", path, err)
	}
	out, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = out.Write(text)
	return errors.Join(err, out.Close())
}

func (r *Record) testCase(want *call.Verdict) (*savedCase, error) {
	c := &savedCase{
		Name: "recorded call " + r.ID, Server: r.Server, Tool: r.Name, Arguments: r.Arguments, Want: r.Was.Verdict.String(), Client: r.Client,
		Time: r.Time.UTC().Truncate(time.Second), Tokens: r.Tokens, Marks: r.Marks, Exceeded: r.Exceeded,
		Preview: r.Preview, Definition: r.Definition, Asked: r.Facts,
	}
	c.Principal.Name, c.Principal.Scopes, c.Principal.Groups = r.Principal, r.Scopes, r.Groups
	if r.Kind != call.KindTool {
		c.Kind = r.Kind
	}
	switch code := r.Was.Code; {
	case want != nil:
		c.Want = want.String()
	case code == call.CodeInvalidArguments || code == call.CodeSandbox:
		return nil, fmt.Errorf("call %s was refused before the rules (%s), and a test has only the rules: say with --want what they must make of it", r.ID, code)
	case r.Was.Verdict == call.Deny && code != call.CodeHiddenTool:
		c.Code = code // a test takes a denial by a fault only if it names the fault
	}
	return c, nil
}

// relativeTo spells target from the folder of a file, if it can.
func relativeTo(file, target string) string {
	dir, _ := filepath.Abs(filepath.Dir(file)) // without one, Rel fails
	if relative, err := filepath.Rel(dir, target); err == nil {
		target = relative
	}
	return filepath.ToSlash(target)
}
