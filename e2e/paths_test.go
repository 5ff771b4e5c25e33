package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestARuleForAFolderCoversOnlyThatFolder(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"proj/a", "proj/Secret.txt", "proj-old/a", "b"} {
		s.write(name, "")
	}
	s.link("proj/out", s.path("proj-old"))
	s.link("proj/dangling", s.path("new"))
	s.link("proj/alias", "Secret.txt")
	s.link("proj/in", "a")
	up := s.server("up", script{Tools: tools("write")})
	g := s.configure(`rules = [{ policy = "std/paths", settings = { arguments = ["/path"], roots = ['$DIR/proj'], except = ["Secret.txt"], match = "allow" } }]`).serve()

	outside := []string{"proj-old/a", "proj/../b", "proj/out/a", "proj/out/new/file", "proj/out/../b", "proj/dangling",
		"proj/Secret.txt", "proj/SECRET.txt", "proj/./Secret.txt", "proj//Secret.txt", "proj/alias"}
	if _, err := os.Stat(s.path("PROJ")); err != nil { // the disk tells case apart
		outside = append(outside, "PROJ/a")
	}
	for _, path := range outside {
		denied(t, g.Call("write", pathArgument(s.dir+"/"+path)), "policy")
	}
	for _, arguments := range []string{`{}`, `{"path":"a"}`, `{"path":null}`, fmt.Sprintf(`{"path":[%q]}`, s.path("proj/a"))} {
		denied(t, g.Call("write", arguments), "policy")
	}
	equal(t, "calls", len(up.Calls()), 0)
	for _, path := range []string{"proj/a", "proj/in", "proj/new/file"} {
		ran(t, g.Call("write", pathArgument(s.path(path))))
	}
}

// ownFiles moves all that a gateway protects into the site, and returns those files by their relative names.
func ownFiles(s *site) []string {
	s.addGuests()
	s.write("notes.txt", "free")
	check(s.t, os.CopyFS(s.path("home"), os.DirFS(shared))) // the binary, and a warm cache
	s.env = append(environment(s.path("home")), "XDG_CACHE_HOME="+s.path("home/.cache"))
	s.binary = s.path("home/bin/" + filepath.Base(s.binary))
	var cache string
	check(s.t, fs.WalkDir(os.DirFS(s.dir), "home", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == "tollgate" {
			cache = path
			return fs.SkipAll
		}
		return err
	}))
	return []string{"tollgate.toml", "guests.wasm", "state", "state/key", "state/new", cache + "/new", "home/bin/" + filepath.Base(s.binary)}
}

func TestSelfProtectionOutranksAnAllow(t *testing.T) {
	s := newSite(t)
	own := ownFiles(s)
	up := s.server("plain", script{Tools: tools("write")})
	guarded := s.server("guarded", script{Tools: tools("write")})
	g := s.configure(allowAll + `
		rules = [
			{ policy = "./guests.wasm#bad" },
			{ servers = ["guarded"], policy = "std/paths", settings = { arguments = ["/path"], roots = ['$DIR'], match = "allow", otherwise = "review" } },
		]
		servers.box.sandbox = "."`).serve()
	config := s.read("tollgate.toml")

	for i, name := range own {
		for _, path := range []string{s.path(name), name, s.dir + "/x/../" + name, "file://" + filepath.ToSlash(s.path(name))} {
			denied(t, g.Call("plain_write", pathArgument(path)), "protected_path")
		}
		denied(t, g.Call("plain_write", fmt.Sprintf(`{"edits":[{"anything":%q}]}`, s.path(name))), "protected_path")

		link := fmt.Sprint("link", i)
		s.link(link, s.path(name))
		denied(t, g.Call("guarded_write", pathArgument(s.path(link))), "policy")
		denied(t, g.Call("box_read_file", pathArgument(link)), "sandbox")
		denied(t, g.Call("box_write_file", fmt.Sprintf(`{"path":%q,"content":"x"}`, link)), "sandbox")
		denied(t, g.Call("box_write_file", fmt.Sprintf(`{"path":%q,"content":"x"}`, name)), "protected_path")
	}
	denied(t, g.Call("guarded_write", pathArgument(s.path("home"))), "policy") // a folder above them
	equal(t, "calls", len(up.Calls())+len(guarded.Calls()), 0)
	equal(t, "the config", s.read("tollgate.toml"), config)

	ran(t, g.Call("plain_write", pathArgument(s.path("state-old"))))
	ran(t, g.Call("guarded_write", pathArgument(s.path("notes.txt"))))
	equal(t, "a file beside them", ran(t, g.Call("box_read_file", pathArgument("notes.txt"))), "free")
}
