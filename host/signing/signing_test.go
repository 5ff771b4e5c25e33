package signing

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
)

func newKey(t *testing.T, name string) (private, public string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "k.key")
	public, err := NewKey(name, path)
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("the private key: %v, %v", info, err)
	}
	if _, err := NewKey(name, path); err == nil {
		t.Fatal("a key was overwritten")
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(text)), public
}

func TestVerify(t *testing.T) {
	module, other := call.Digest{1}, call.Digest{2}
	ana, anaPublic := newKey(t, "ana")
	namesake, namesakePublic := newKey(t, "ana")
	sign := func(module call.Digest, private string, earlier []byte) []byte {
		file, err := Sign(module, private, earlier)
		if err != nil {
			t.Fatal(err)
		}
		return file
	}
	file := sign(module, ana, nil)
	for name, c := range map[string]struct {
		file    []byte
		trusted []string
		ok      bool
	}{
		"signed":                    {file, []string{namesakePublic, anaPublic, anaPublic}, true},
		"with CRLF":                 {bytes.ReplaceAll(file, []byte("\n"), []byte("\r\n")), []string{anaPublic}, true},
		"then signed by another":    {sign(module, namesake, file), []string{anaPublic}, true},
		"signed again once rebuilt": {sign(module, ana, sign(other, ana, nil)), []string{anaPublic}, true},
		"another key of that name":  {file, []string{namesakePublic}, false},
		"another module":            {sign(other, ana, nil), []string{anaPublic}, false},
		"an earlier build's signer": {sign(module, namesake, sign(other, ana, nil)), []string{anaPublic}, false},
		"no keys":                   {file, nil, false},
		"no signature":              {[]byte(statement(module) + "\n"), []string{anaPublic}, false},
	} {
		if err := Verify(module, c.file, c.trusted); (err == nil) != c.ok {
			t.Errorf("%s: %v", name, err)
		}
	}
	// The last character before the padding has bits that base64 does not use.
	for i := range bytes.LastIndexByte(file, '=') - 1 {
		damaged := bytes.Clone(file)
		if damaged[i] ^= 1; Verify(module, damaged, []string{anaPublic}) == nil || Verify(module, file[:i], []string{anaPublic}) == nil {
			t.Errorf("a file that is damaged or cut at byte %d is accepted", i)
		}
	}
	if err := CheckKey(ana); err == nil || strings.Contains(err.Error(), ana[len(ana)-20:]) {
		t.Errorf("a private key as a public one: %v", err)
	}
}
