package host_test

import (
	"bytes"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host"
)

// brittleLog panics when it is told of a held call.
type brittleLog struct{}

func (brittleLog) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("a call waits for review")) {
		panic("the log broke")
	}
	return len(line), nil
}

func TestAPanicFailsItsRequestAlone(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache"))
	must(t, os.Mkdir(filepath.Join(dir, "project"), 0o700))
	must(t, os.WriteFile(filepath.Join(dir, "project", "a"), nil, 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "tollgate.toml"), []byte(`state = "./state"
		servers.files.sandbox = "./project"
		rules = [{ tools = ["read_file"], decision = "allow" }, { tools = ["write_file"], decision = "review" }]`), 0o600))
	gateway, err := host.Open(t.Context(), filepath.Join(dir, "tollgate.toml"), host.Options{Log: slog.New(slog.NewTextHandler(brittleLog{}, nil))})
	must(t, err)
	defer gateway.Close()
	session := connect(t, gateway)

	_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "write_file", Arguments: map[string]string{"path": "a", "content": "b"}})
	if err == nil || !strings.Contains(err.Error(), "may have run") {
		t.Errorf("the call that panicked gave %v", err)
	}
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_file", Arguments: map[string]string{"path": "a"}})
	if err != nil || result.IsError {
		t.Errorf("the next call gave %+v, %v", result, err)
	}
}
