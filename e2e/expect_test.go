package e2e

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/internal/expect"
)

var check = expect.NoError

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.1500s\nwant %.1500s", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

var contains = expect.Contains

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q must not be in:\n%.3000s", part, text)
		}
	}
}

// ran expects a server's own good result, and returns its text.
func ran(t *testing.T, m message) string {
	t.Helper()
	if m.Raw("/result/content") == "" || m.Raw("/result/isError") == "true" || m.Decision("verdict") != "" {
		t.Fatalf("the call did not run: %v", m)
	}
	return m.Text()
}

// noticed expects the gateway's own answer, in the form that all of them have, and returns its id.
func noticed(t *testing.T, m message, field, want string) (id string) {
	t.Helper()
	if m.Decision(field) != want {
		t.Fatalf("want the %s %q: %v", field, want, m)
	}
	if m.Raw("/result/isError") != "true" || m.Text() == "" || m.Decision("reason") == "" || m.Raw("/result/structuredContent") != "" {
		t.Errorf("a notice needs isError, a text, a reason and no structuredContent: %v", m)
	}
	return m.Decision("id")
}

func denied(t *testing.T, m message, code string) {
	t.Helper()
	noticed(t, m, "verdict", "deny")
	noticed(t, m, "code", code)
}

func held(t *testing.T, m message) (id string) {
	t.Helper()
	return noticed(t, m, "verdict", "review")
}

// refused expects a JSON-RPC error.
func refused(t *testing.T, m message, code int, words ...string) {
	t.Helper()
	if m.Raw("/error/code") != fmt.Sprint(code) {
		t.Fatalf("want the error %d: %v", code, m)
	}
	contains(t, m.Get("/error/message"), words...)
}

func pathArgument(path string) string { return fmt.Sprintf(`{"path":%q}`, path) }
