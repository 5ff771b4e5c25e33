package uri

import (
	"net/url"
	"path"
	"strings"
	"testing"
)

func TestNormalize(t *testing.T) {
	for _, c := range []struct{ text, name, send string }{
		{"notes://Team/a", "notes://team/a", "notes://Team/a"},
		{"FILE:/srv//p/%2e%2E/%73ecret%20key#.md", "file:///srv/secret key", "FILE:/srv//%73ecret%20key"},
		{"file://localhost/a/./b/..", "file:///a", "file://localhost/a/"},
		{"file:///", "file:///", "file:///"},
		{"https://good.test@Bad.test.:443?x=.md", "https://bad.test/", "https://good.test@Bad.test.:443?x=.md"},
		{"repo://x/a%2Fb", "repo://x/a/b", "repo://x/a%2Fb"},
		{"urn:isbn:100%", "urn:isbn:100%", "urn:isbn:100%"},
		{"demo://text/{id}", "demo://text/{id}", "demo://text/{id}"},
	} {
		if name, send, err := Normalize(c.text); name != c.name || send != c.send || err != nil {
			t.Errorf("%s: got %s, %s, %v", c.text, name, send, err)
		}
	}
	for _, text := range []string{
		"", " file:///a", "file:///p/..%2Fsecret", "file:///p/%252e%252e/s", `file:///p\..\s`, "file:///a%00.md", "fi\tle:///a", "notes://../a",
		`https://bad.test\@good.test/`, "https:bad.test", "file:secret", "notes:public/../secret", "x:/.//other/a", "file:///%ff", "x://" + strings.Repeat("a", maxBytes),
	} {
		if name, _, err := Normalize(text); err == nil {
			t.Errorf("%.40q was taken for %.40q", text, name)
		}
	}
}

// FuzzNormalize checks that what is sent is what was judged, as this package and as net/url read it.
func FuzzNormalize(f *testing.F) {
	f.Add("file://localhost/a/%2e./b//c?q#f")
	f.Fuzz(func(t *testing.T, text string) {
		name, send, err := Normalize(text)
		if err != nil || name == "" || send != strings.TrimSpace(send) {
			return
		}
		if again, resend, err := Normalize(send); again != name || resend != send || err != nil {
			t.Fatalf("%q is %q and sent as %q, which is %q, %v", text, name, send, again, err)
		}
		if u, err := url.Parse(send); err == nil && u.Scheme == "file" && u.Host == "" && u.Path != "" {
			if want := path.Clean(u.Path); path.Clean(strings.TrimPrefix(name, "file://")) != want {
				t.Fatalf("%q is %q, but leads to %q", text, name, want)
			}
		}
	})
}
