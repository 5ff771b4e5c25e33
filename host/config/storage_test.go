package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestStorage(t *testing.T) {
	t.Setenv("TOLLGATE_TEST_URL", "postgresql://u:secret@db/x\r\n")
	t.Setenv("TOLLGATE_TEST_KEY", "secret")
	path := filepath.Join(t.TempDir(), "t.toml")
	read := func(text string) (*Config, error) {
		if err := os.WriteFile(path, []byte("state = 's'\n"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		return Load(path)
	}
	cfg, err := read("database = '${TOLLGATE_TEST_URL}'\nkey = '${TOLLGATE_TEST_KEY}'")
	if err != nil || cfg.Storage != (Storage{State: filepath.Join(cfg.Dir, "s"), Database: "postgresql://u:secret@db/x", Key: "secret"}) {
		t.Fatal(cfg, err)
	}
	for _, name := range []string{"database", "key"} {
		if cfg, err := read(name + " = '${TOLLGATE_TEST_UNSET}'"); err != nil || cfg.Unset() == nil {
			t.Error("an unset variable must fail only those who open the store:", name, err)
		}
	}
	for text, want := range map[string]string{
		"database = ''":                                "starts with postgres://",
		"database = 'mysql://u:secret@db'":             "starts with postgres://",
		"database = '${TOLLGATE_TEST_KEY}'":            "starts with postgres://",
		"key = 'secret'":                               "must name a variable",
		"key = '${TOLLGATE_TEST_KEY} secret'":          "must name a variable",
		"key_file = '${TOLLGATE_TEST_UNSET}'":          "is not set",
		"key = '${TOLLGATE_TEST_KEY}'\nkey_file = 'a'": "keep one",
		"key_file = ''":                                "the path is empty",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want only %q", text, err, want)
		}
	}
}
