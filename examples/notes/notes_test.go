package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/tollgate-mcp/tollgate/host"
	"github.com/tollgate-mcp/tollgate/internal/testenv"
)

func TestMain(m *testing.M) { testenv.RunAtHome(m) }

func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type fields = map[string]any

type client struct {
	*mcp.ClientSession
	t    *testing.T
	stop func()
}

func start(t *testing.T, dir, principal string) client {
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { out.CloseWithError(serve(context.Background(), dir, "", principal, in, out)) })
	session := value(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: answers, Writer: requests}, nil))
	c := client{session, t, func() { session.Close(); serving.Wait() }}
	t.Cleanup(c.stop)
	return c
}

// try returns a call's structured content, or else its text as an error.
func (c client) try(tool string, arguments fields) (fields, error) {
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return nil, err
	} else if result.IsError {
		return nil, errors.New(result.Content[0].(*mcp.TextContent).Text)
	}
	return result.StructuredContent.(fields), nil
}

func (c client) create(title, content string) string {
	return value(c.try("notes_create", fields{"title": title, "content": content}))["id"].(string)
}

func (c client) list() []any { return value(c.try("notes_list", fields{}))["notes"].([]any) }

func TestScopesDecideWhatIsListedAndAreCheckedAgainAtEachCall(t *testing.T) {
	dir := t.TempDir()
	id := start(t, dir, "writer").create("kept", "text")
	config := filepath.Join(dir, "tollgate.toml")
	value(0, os.WriteFile(config, append(value(os.ReadFile(config)), "[principals.janitor]\nscopes = ['notes:admin']\n"...), 0o600))
	calls := map[string]fields{
		"notes_list": {}, "notes_get": {"id": id}, "notes_create": {"title": "t", "content": ""}, "notes_delete": {"id": id, "confirm": "delete " + id},
	}
	for principal, want := range map[string][]string{
		"local": nil, "reader": {"notes_list", "notes_get"}, "writer": {"notes_list", "notes_get", "notes_create"}, "janitor": {"notes_delete"},
	} {
		c := start(t, dir, principal)
		var listed []string
		for _, tool := range value(c.ListTools(t.Context(), nil)).Tools {
			listed = append(listed, tool.Name)
		}
		if !slices.Equal(listed, want) {
			t.Errorf("%s is shown %v", principal, listed)
		}
		for tool, arguments := range calls {
			if !slices.Contains(want, tool) {
				_, err := c.try(tool, arguments)
				if refusal, ok := errors.AsType[*jsonrpc.Error](err); !ok || refusal.Code != jsonrpc.CodeInvalidParams {
					t.Errorf("%s calling %s got %v", principal, tool, err)
				}
			}
		}
	}
	if notes := value(store(filepath.Join(dir, "notes.json")).read()); len(notes) != 1 || notes[0].ID != id {
		t.Errorf("the notes are now %v", notes)
	}
}

func TestDeletingTakesAConfirmationOfThatNote(t *testing.T) {
	admin := start(t, t.TempDir(), "admin")
	doomed, other := admin.create("doomed", "a"), admin.create("other", "b")
	for _, arguments := range []fields{{}, {"confirm": true}, {"confirm": "yes"}, {"confirm": "delete"}, {"confirm": "delete " + other}} {
		arguments["id"] = doomed
		if _, err := admin.try("notes_delete", arguments); err == nil || !strings.Contains(err.Error(), "did not run") || len(admin.list()) != 2 {
			t.Errorf("%v gave %v", arguments, err)
		}
	}
	if result := value(admin.try("notes_delete", fields{"id": doomed, "confirm": "delete " + doomed})); result["deleted"] != doomed {
		t.Errorf("deleting gave %v", result)
	}
	if _, err := admin.try("notes_get", fields{"id": doomed}); err == nil || len(admin.list()) != 1 {
		t.Errorf("the note is still there: %v", admin.list())
	}
}

func TestToolsAreAnnotatedAndTheirResultsFitTheirSchemas(t *testing.T) {
	admin := start(t, t.TempDir(), "admin")
	created := value(admin.try("notes_create", fields{"title": "plan", "content": "the body"}))
	id := created["id"].(string)
	results := map[string]fields{"notes_create": created, "notes_list": value(admin.try("notes_list", fields{})), "notes_get": value(admin.try("notes_get", fields{"id": id}))}
	results["notes_delete"] = value(admin.try("notes_delete", fields{"id": id, "confirm": "delete " + id}))
	if got := results["notes_get"]; got["content"] != "the body" || got["title"] != "plan" || got["author"] != "admin" {
		t.Errorf("the note is %v", got)
	}
	if listed := fmt.Sprint(results["notes_list"]); strings.Contains(listed, "the body") || !strings.Contains(listed, id) {
		t.Errorf("the list is %s", listed)
	}
	for _, tool := range value(admin.ListTools(t.Context(), nil)).Tools {
		hints := tool.Annotations
		if hints.ReadOnlyHint != (tool.Name == "notes_list" || tool.Name == "notes_get") || *hints.DestructiveHint != (tool.Name == "notes_delete") || *hints.OpenWorldHint {
			t.Errorf("%s has the hints %+v", tool.Name, hints)
		}
		required := tool.OutputSchema.(fields)["required"].([]any)
		if got := results[tool.Name]; len(got) != len(required) || slices.ContainsFunc(required, func(name any) bool { return got[name.(string)] == nil }) {
			t.Errorf("%s gave %v, and promises %v", tool.Name, got, required)
		}
	}
	for _, bad := range []fields{{"title": " ", "content": ""}, {"title": "t", "content": strings.Repeat("x", 65537)}, {"title": "t", "content": "", "author": "ana"}} {
		if _, err := admin.try("notes_create", bad); err == nil || !strings.Contains(err.Error(), "because of its arguments") {
			t.Errorf("bad arguments gave %v", err)
		}
	}
}

func TestTheLogHasWhoDidWhatAndNothingOfANote(t *testing.T) {
	const marker = "MARKER-7f3a"
	dir := t.TempDir()
	admin := start(t, dir, "admin")
	id := admin.create(marker, marker)
	value(admin.try("notes_get", fields{"id": id}))
	_, _ = admin.try("notes_delete", fields{"id": marker, "confirm": marker})
	admin.stop()
	value(0, filepath.WalkDir(filepath.Join(dir, "state"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(value(os.ReadFile(path)), []byte(marker)) {
			t.Errorf("%s has the marker", path)
		}
		return err
	}))

	gateway := value(host.Open(t.Context(), filepath.Join(dir, "tollgate.toml"), host.Options{Tools: map[string][]host.Tool{"notes": nil}}))
	defer gateway.Close()
	var decisions []string
	for event, err := range value(gateway.Owner()).Events(t.Context()) {
		if value(event, err).Type == "decision" {
			decisions = append(decisions, fmt.Sprint(event.Principal, " ", event.Tool, " ", event.Verdict))
		}
	}
	if want := []string{"admin notes.create allow", "admin notes.get allow", "admin notes.delete deny"}; !slices.Equal(decisions, want) {
		t.Errorf("the log has %q", decisions)
	}
}

func TestTheFileIsPrivateAndAlwaysWholeAndTwoServersLoseNoNote(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "notes.json")
	value(0, os.WriteFile(path, []byte("\ufeff[]\r\n"), 0o644))
	var writing sync.WaitGroup
	for _, writer := range []client{start(t, dir, "writer"), start(t, dir, "writer")} {
		for range 10 {
			writing.Go(func() {
				writer.create("t", strings.Repeat("x", 20_000))
				if !json.Valid(value(os.ReadFile(path))) {
					t.Error("the file was seen half written")
				}
			})
		}
	}
	writing.Wait()
	if n := len(start(t, dir, "reader").list()); n != 20 {
		t.Errorf("%d of 20 notes are there", n)
	}
	if mode := value(os.Stat(path)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v", mode)
	}
}

func TestADamagedFileIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "notes.json")
	value(0, os.WriteFile(path, []byte(`[{"id": "a", "content": "precious`), 0o600))
	_, err := start(t, dir, "writer").try("notes_create", fields{"title": "t", "content": ""})
	if err == nil || !strings.Contains(err.Error(), "mend or move it") || !bytes.HasSuffix(value(os.ReadFile(path)), []byte("precious")) {
		t.Errorf("creating gave %v", err)
	}
}
