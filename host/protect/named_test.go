//go:build unix

package protect

import (
	"fmt"
	"path"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

// project returns a set whose files lie in a server's working folder, which is also home.
func project(t testing.TB) (s *Set, top string) {
	top = tree(t, "tollgate", "tollgate.toml", "state/key", "conf -> state")
	s = New(top+"/tollgate", top+"/tollgate.toml", top+"/conf", top+"/caf\u00e9")
	s.home = top
	return s, top
}

func TestNamed(t *testing.T) {
	s, top := project(t)
	long := func(unit string) string { return strings.Repeat(unit, 12_000) }
	check := func(want bool, arguments string) {
		t.Helper()
		text := strings.NewReplacer("TOP", top, "UPPER", strings.ToUpper(top)).Replace(arguments)
		if _, found := s.Named(jsontree.MustParse(text), []string{"/elsewhere", top}); found != want {
			t.Errorf("found = %t for %.150s … %s", found, arguments, arguments[max(0, len(arguments)-30):])
		}
	}
	for _, text := range []string{
		`TOP/tollgate.toml`, `TOP/state`, `TOP/conf/key`, `TOP/state/new file`, `UPPER/STATE/`, `TOP/\u017ftate`, `TOP/CAFE\u0301`,
		`~/state`, `~\\state`, `./state`, `state/key`, `x/../tollgate`, `.\\tollgate`, `/../TOP//a/.././state`,
		` \"TOP/state\"\n`, `'~/state'`, `TOP\/st\u0061te`, `TOP/tollgate\u0000.txt`, `TOP/a\\b/../state`, `TOP/a\\..\\state`, ` /../state`,
		`file://TOP/state`, `FILE:TOP/st%61te?x#y`, `file://localhostTOP/%zz/%2e%2e/state`, `file://./state`, `file://TOP/st\tate`,
		`TOP/` + long("./") + `state`, `TOP/state` + long("/"), `TOP/state` + long(`\/.`), `TOP/state` + long(`\u002f`), `TOP/state` + long(`\\`),
		long(" ") + `TOP/state` + long(`\n`), `TOP/` + long(`x\n`) + `/../state`, `TOP/state/` + long("a/") + long(`\u002e./`),
		`file://TOP/state?` + long("x"), long(" ") + `\u0066ile://TOP/state` + long("%2f"),
	} {
		check(true, `{"anything":[{"x":"`+text+`"}]}`)
		check(true, `{"`+text+`":1}`)
	}
	for _, text := range []string{
		``, `state`, `tollgate`, `tollgate.toml`, `state/\n`, `state/province is required`, `tollgate/decision`, `state/\nbin/\n`,
		`TOP`, `TOP/state-old/a`, `TOP/state/../a`, `/state`, `see TOP/state`, `https://example.test/state`, `file:`, long("a"), long(`// x\n`),
	} {
		check(false, `{"content":"`+text+`"}`)
	}
	for _, key := range []string{"path", "PATHS", "file", "filename", "sourceFile", "out_dir", "filepath", "destination", "target", "directories", "file2"} {
		check(true, `{"`+key+`":"state"}`)
		check(true, `{"`+key+`":[" Tollgate "]}`)
		check(false, `{"`+key+`":"state-old"}`)
	}
	for _, key := range []string{"", "name", "profile", "PROFILE", "resource", "file_content", "query"} {
		check(false, `{"`+key+`":"state"}`)
	}
	check(true, `{"files":{"tollgate.toml":"x"}}`)
	check(true, `{"path":"state/`+long(`a\n`)+`"}`)
	check(false, `{"target":{"state":"tollgate"}}`)
	if got, _ := s.Named(jsontree.MustParse(`{"a":"b","c":"~/state"}`), nil); got != "~/state" {
		t.Errorf("reported %q", got)
	}
}

func TestNamedAgreesWithClean(t *testing.T) {
	s, top := project(t)
	names := rapid.SampledFrom([]string{"state", "state-old", "a", "..", ".", "", strings.Repeat("./", 3000), strings.Repeat("x\n", 3000) + "/.."})
	rapid.Check(t, func(t *rapid.T) {
		given := top + "/" + strings.Join(rapid.SliceOfN(names, 0, 6).Draw(t, "names"), "/")
		every, spelt := rapid.IntRange(1, 9).Draw(t, "escape every"), []byte(`{"x":"`)
		for i, c := range []byte(given) {
			if c == '\n' || i%every == 0 {
				spelt = fmt.Appendf(spelt, `\u%04x`, c)
			} else {
				spelt = append(spelt, c)
			}
		}
		want := strings.HasPrefix(path.Clean(given)+"/", top+"/state/")
		if _, found := s.Named(jsontree.MustParse(string(spelt)+`"}`), nil); found != want {
			t.Fatalf("found = %t for %s", found, path.Clean(given))
		}
	})
}

func FuzzNamed(f *testing.F) {
	s, top := project(f)
	for _, seed := range []string{"a", "\\", "\n", "\x01é😀", "file://%2", "\"", " "} {
		f.Add(seed, uint16(9000))
	}
	f.Fuzz(func(t *testing.T, unit string, count uint16) {
		junk := strings.Repeat(unit, int(count)/(len(unit)+1))
		s.Named(jsontree.Quote(junk), []string{top})
		name := strings.NewReplacer("/", "", "\x00", "").Replace(junk)
		if _, found := s.Named(jsontree.Quote(top+"/x"+name+"/../state"), nil); !found {
			t.Fatal("padding hid the path")
		}
	})
}

func TestNamedDoesNotAllocateForAnOrdinaryCall(t *testing.T) {
	s, top := project(t)
	arguments, bases := jsontree.MustParse(`{"path":"src/main.go","other":"/srv/a","content":"some words"}`), []string{top}
	if n := testing.AllocsPerRun(10, func() { s.Named(arguments, bases) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkNamed(b *testing.B) {
	s, top := project(b)
	for name, content := range map[string]string{
		"200B": strings.Repeat("word ", 30), "5kB-code": strings.Repeat(`\tx := a / b // \"c\"\n`, 220),
		"100kB-plain": strings.Repeat("x", 100_000), "100kB-code": strings.Repeat(`\tx := a / b // \"c\"\n`, 4500),
	} {
		arguments, bases := jsontree.MustParse(`{"path":"/srv/project/src/main.go","content":"`+content+`"}`), []string{top}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				s.Named(arguments, bases)
			}
		})
	}
}
