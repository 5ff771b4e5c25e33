package plugins_test

import (
	"os"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/protect"
)

// project is the disk of the tables below. It is the config's folder, and @/home is the home folder.
func project(t testing.TB) (disk, grants) {
	d := newDisk(t,
		"proj/a.txt", "proj/sub/b.txt", "proj/sub/deep/", "proj-old/a", "out/secret", "out/deep/", "home/.ssh/key",
		"proj/.env", "proj/secrets/key", "proj/config/prod/a.key", "proj/apps/web/secrets/key", "proj/apps/readme",
		"proj/data/key", "proj/cafe\u0301/menu", "proj/own/tollgate.toml", "proj/own/state/db",
		"alias -> proj", "out/in -> ../proj/a.txt", "proj/exit -> @/out", "proj/deep-exit -> ../out/deep",
		"proj/dangling-out -> ../out/new", "proj/dangling-in -> sub/new", "proj/inner -> sub", "proj/loop -> loop",
		"proj/notes -> .env", "proj/sub/.env -> b.txt", "proj/vault -> data", "proj/sub/hidden -> ../data",
		"proj/harmless -> own/tollgate.toml", "proj/db -> own/state", "proj/re\u0301sume\u0301 -> ../out")
	t.Setenv("HOME", d.expand("@/home"))
	t.Setenv("USERPROFILE", d.expand("@/home"))
	own := protect.New(d.expand("@/proj/own/tollgate.toml"), d.expand("@/proj/own/state"))
	return d, grants{"path": own.PathFact(string(d))}
}

// A row is a call, in which @ is the disk. arguments that are not an object are the text of a JSON string at /path.
type row struct {
	tool      *call.Target
	arguments string
	verdict   call.Verdict
	reason    string
}

func testPaths(t *testing.T, settings string, rows []row) {
	t.Helper()
	d, facts := project(t)
	p := standard(t, "paths", d.expand(settings), facts)
	for _, r := range rows {
		if !strings.HasPrefix(r.arguments, "{") {
			r.arguments = `{"path":"` + r.arguments + `"}`
		}
		p.expect(t, r.tool, d.expand(r.arguments), r.verdict, r.reason)
	}
}

func TestPathsRoots(t *testing.T) {
	testPaths(t, `{"arguments":["/path"],"roots":["@/proj"],"match":"allow"}`, []row{
		{reader, `@/proj`, allow, ""},
		{reader, `@/proj/`, allow, ""},
		{reader, `@/proj/a.txt`, allow, ""},
		{reader, `@/proj//./sub/../a.txt`, allow, ""},
		{writer, `@/proj/new/folder/file`, allow, ""},
		{writer, `@/proj/it's a [new] $file 100% ~é-.txt`, allow, ""},
		{writer, `@/proj/inner/b.txt`, allow, ""},
		{writer, `@/proj/dangling-in`, allow, ""},
		{writer, `@/alias/a.txt`, allow, ""},
		{reader, `@/out/in`, allow, ""},
		{writer, `@/out/in`, deny, "is a link that lies outside"},
		{reader, `@/proj-old/a`, deny, "use a path inside"},
		{reader, `@/proj/../b`, deny, "leads outside"},
		{reader, `@/proj/new/../../b`, deny, "leads outside"},
		{reader, `@`, deny, "leads outside"},
		{reader, `@/proj/exit/secret`, deny, "leads outside"},
		{writer, `@/proj/exit/new/file`, deny, "leads outside"},
		{writer, `@/proj/dangling-out`, deny, "leads outside"},
		{reader, `@/proj/deep-exit/../secret`, deny, ".. after a link"},
		{reader, `@/proj/loop`, deny, "cannot be resolved"},
		{reader, `@/proj/r\u00e9sum\u00e9/secret`, deny, ""},
		{reader, `a.txt`, deny, "is relative"},
		{reader, `proj/a.txt`, deny, "is relative"},
	})
}

func TestPathsRootsKeepTheirCase(t *testing.T) {
	want := deny
	if _, err := os.Stat(newDisk(t, "a").expand("@/A")); err == nil {
		want = allow // this disk has one folder for both spellings
	}
	testPaths(t, `{"arguments":["/path"],"roots":["@/proj"],"match":"allow"}`, []row{{reader, `@/PROJ/a.txt`, want, ""}})
}

func TestPathsResolvesItsSettings(t *testing.T) {
	testPaths(t, `{"arguments":["/path"],"roots":["alias/sub","~","./later"],"base":"alias/sub","except":["~/.ssh"]}`, []row{
		{reader, `@/proj/sub/b.txt`, pass, ""},
		{reader, `b.txt`, pass, ""},
		{reader, `.`, pass, ""},
		{reader, `deep/../b.txt`, pass, ""},
		{reader, `@/home/a`, pass, ""},
		{reader, `@/later/a`, pass, ""},
		{reader, `@/home/.ssh/key`, deny, `"~/.ssh"`},
		{reader, `hidden/key`, deny, "leads outside"},
		{reader, `@/proj/a.txt`, deny, "leads outside"},
	})
}

func TestPathsWithOtherReadings(t *testing.T) {
	testPaths(t, `{"arguments":["/path"],"roots":["@/proj"],"base":"@/proj","match":"allow","otherwise":"review"}`, []row{
		{reader, `./~a`, allow, ""},
		{reader, `./-a`, allow, ""},
		{reader, `My%20File`, allow, ""},
		{reader, ``, review, "is blank"},
		{reader, ` `, review, "a space"},
		{reader, `a.txt\u0000.png`, review, "control character"},
		{reader, `a.txt\n`, review, "control character"},
		{reader, `a\udc80`, review, "broken Unicode"},
		{reader, ` /etc/passwd`, review, "a space"},
		{reader, `\ufeff/etc/passwd`, review, "a space"},
		{reader, `exit\u00a0`, review, "a space"},
		{reader, `exit /`, review, "a space"},
		{reader, `\"/etc/passwd\"`, review, "a quote"},
		{reader, `'/etc/passwd`, review, "a quote"},
		{reader, `~`, review, "starts with ~"},
		{reader, `~/.ssh/key`, review, "starts with ~"},
		{reader, `~root/a`, review, "starts with ~"},
		{reader, `$HOME/a`, review, "starts with $"},
		{reader, `%USERPROFILE%/a`, review, "starts with %"},
		{reader, `--output=/a`, review, "starts with -"},
		{reader, `.${none}./out`, review, "variable"},
		{reader, `exi?/secret`, review, "wildcard"},
		{reader, `sub/%2E%2e/%2e%2e/out`, review, "percent escape"},
		{reader, `..\\out\\secret`, review, ""},
		{reader, `C:/Windows`, review, ""},
		{reader, `C:a`, review, ""},
		{reader, `file:///etc/passwd`, review, ""},
		{reader, `file://@/proj/a.txt`, review, ""},
		{reader, `../proj/a.txt`, review, "climbs out"},
		{reader, strings.Repeat("a/", 1<<19), deny, "too long"},
	})
}

func TestPathsPointers(t *testing.T) {
	testPaths(t, `{"arguments":["/path","/paths/*","/edits/*/file","/to/file"],"roots":["@/proj"],"match":"allow"}`, []row{
		{reader, `{"paths":["@/proj/a.txt","@/proj/sub"]}`, allow, ""},
		{reader, `{"path":"@/proj/a.txt","paths":[],"edits":[{}],"to":{},"other":"/etc"}`, allow, ""},
		{reader, `{"edits":[{"file":"@/proj/a.txt"}],"to":{"file":"@/proj/b"}}`, allow, ""},
		{reader, `{"paths":["@/proj/a.txt","@/out/secret"]}`, deny, "leads outside"},
		{reader, `{"path":"@/proj/a.txt","edits":[{},{"file":"@/out"}]}`, deny, "leads outside"},
		{reader, `{}`, deny, "nothing to check at /path or /paths/*"},
		{reader, `{"paths":[]}`, deny, "nothing to check"},
		{reader, `{"path":["@/proj/a.txt"]}`, deny, "/path has the wrong type: send a string"},
		{reader, `{"path":null,"paths":["@/proj/a.txt"]}`, deny, "wrong type"},
		{reader, `{"path":"@/proj/a.txt","paths":"@/out"}`, deny, "/paths/* has the wrong type: send a list"},
		{reader, `{"path":"@/proj/a.txt","paths":{"/etc":"@/proj"}}`, deny, "wrong type"},
		{reader, `{"path":"@/proj/a.txt","paths":[["@/out"]]}`, deny, "wrong type"},
		{reader, `{"path":"@/proj/a.txt","paths":[3]}`, deny, "wrong type"},
		{reader, `{"path":"@/proj/a.txt","edits":["@/out"]}`, deny, "wrong type"},
		{reader, `{"path":"@/proj/a.txt","to":[{"file":"@/out"}]}`, deny, "wrong type"},
	})
}

func TestPathsProtectsTheGateway(t *testing.T) {
	const own, above = "belongs to the gateway", "holds the gateway's own files"
	testPaths(t, `{"arguments":["/path","/paths/*"],"roots":["@/proj"],"base":"@/proj","match":"allow","otherwise":"review"}`, []row{
		{reader, `own/tollgate.toml`, deny, own},
		{writer, `own/state/new`, deny, own},
		{reader, `harmless`, deny, own},
		{reader, ` harmless `, deny, own},
		{reader, `file://@/proj/harmless`, deny, own},
		{reader, `~/../proj/harmless`, deny, own},
		{reader, `db/../tollgate.toml`, deny, own},
		{reader, `deep-exit/../harmless`, deny, own},
		{reader, `{"path":3,"paths":["@/out","harmless"]}`, deny, own},
		{reader, `own`, allow, ""},
		{writer, `own/beside`, allow, ""},
		{writer, `own`, deny, above},
		{writer, `@`, deny, above},
		{unmarked, `own`, deny, above},
	})
}

func TestPathsExcept(t *testing.T) {
	const out, holds = "is taken out by", "may hold files"
	testPaths(t, `{"arguments":["/path"],"roots":["@/alias","@/home"],"base":"@/proj","match":"allow","except":["**/.env",
		"secrets/**","config/prod/*.key","apps/*/secrets","vault","**/hidden","caf\u00e9*","*.{pem,crt}","@/alias/sub/deep/","later/on"]}`, []row{
		{writer, `a.txt`, allow, ""},
		{writer, `.envrc`, allow, ""},
		{writer, `secrets-old`, allow, ""},
		{writer, `sub/secrets/a`, allow, ""},
		{writer, `sub/a.pem`, allow, ""},
		{writer, `config/prod/a.txt`, allow, ""},
		{writer, `apps/readme`, allow, ""},
		{writer, `apps/web/src`, allow, ""},
		{reader, `.env`, deny, `"**/.env"`},
		{writer, `new/deep/.ENV`, deny, out},
		{writer, `new/.env/below`, deny, out},
		{reader, `@/home/.env`, deny, out},
		{reader, `notes`, deny, out},
		{reader, `sub/.env`, deny, out},
		{reader, `@/alias/inner/./.env/`, deny, out},
		{reader, `@/alias/inner/hidden/key`, deny, out},
		{reader, `secrets`, deny, out},
		{reader, `SECRETS/key`, deny, out},
		{reader, `\u017fecrets/key`, deny, out},
		{reader, `sub/../secrets/key`, deny, out},
		{reader, `vault/key`, deny, out},
		{reader, `data/key`, deny, out},
		{reader, `cafe\u0301/menu`, deny, out},
		{reader, `a.CRT`, deny, out},
		{reader, `inner/deep/a`, deny, out},
		{reader, `config/prod/a.key`, deny, out},
		{reader, `apps/web/secrets/key`, deny, out},
		{reader, `config`, allow, ""},
		{reader, `apps/web`, allow, ""},
		{writer, `config`, deny, holds},
		{writer, `Config/prod`, deny, holds},
		{writer, `apps/web`, deny, holds},
		{writer, `later`, deny, holds},
		{writer, `inner`, deny, holds},
		{writer, `@/home`, deny, holds},
	})
	testPaths(t, `{"arguments":["/path"],"roots":["@/home"],"except":["**/key"],"otherwise":"review"}`, []row{
		{writer, `@/home`, pass, ""},
		{writer, `@/home/.ssh`, pass, ""},
		{writer, `@/home/.ssh/key`, review, out},
	})
}

func TestPathsExisting(t *testing.T) {
	const shared = `"arguments":["/path"],"roots":["@/proj"],"base":"@/proj","match":"allow"`
	testPaths(t, `{`+shared+`,"existing":"review"}`, []row{
		{writer, `new/file`, allow, ""},
		{writer, `a.txt`, review, "already exists"},
		{unmarked, `inner/b.txt`, review, "already exists"},
		{writer, `sub`, deny, "is an existing folder"},
		{writer, `@/out/secret`, deny, "leads outside"},
		{reader, `a.txt`, allow, ""},
		{reader, `sub`, allow, ""},
	})
	testPaths(t, `{`+shared+`,"existing":"deny","otherwise":"review"}`, []row{
		{writer, `a.txt`, deny, "choose a new name"},
		{writer, `@/out/secret`, deny, "choose a new name"},
		{writer, `@/out/new`, review, "leads outside"},
	})
}

func TestPathsRefusesBadSettings(t *testing.T) {
	_, facts := project(t)
	const good = `"arguments":["/path"],"roots":["proj"]`
	for settings, want := range map[string]string{
		`{}`:                                 "`arguments` is missing or empty: list",
		`{"arguments":["/path"]}`:            "`roots` is missing or empty: list",
		`{"arguments":["/path"],"roots":[]}`: "`roots` is missing or empty",
		`{"arguments":["/path"],"root":["proj"]}`:       "did you mean `roots`?",
		`{"arguments":["/path"],"ROOTS":["proj"]}`:      "did you mean `roots`?",
		`{"arguments":["/path"],"roots":"proj"}`:        `write roots = ["…"]`,
		`{"arguments":["/path"],"roots":[""]}`:          "not blank",
		`{"arguments":["/path"],"roots":["proj/loop"]}`: "cannot be resolved",
		`{"arguments":["path"],"roots":["proj"]}`:       `write "/path"`,
		`{"arguments":["/a~b"],"roots":["proj"]}`:       "write ~0 for ~",
		`{` + good + `,"exclude_these":["a"]}`:          "the settings are arguments, except,",
		`{` + good + `,"except":"a"}`:                   "must be a list",
		`{` + good + `,"except":["[a"]}`:                "not a valid glob",
		`{` + good + `,"except":["{a/b,c}"]}`:           "not a valid glob",
		`{` + good + `,"except":["*/../a"]}`:            "not a valid glob",
		`{` + good + `,"except":["~ana/a"]}`:            "cannot be resolved",
		`{` + good + `,"base":1}`:                       "`base` must be a string",
		`{` + good + `,"match":true}`:                   `must be "pass" or "allow"`,
		`{` + good + `,"otherwise":"allow"}`:            `must be "deny" or "review"`,
		`{` + good + `,"existing":"pass"}`:              `must be "review" or "deny"`,
	} {
		expectRefusal(t, "paths", settings, facts, want)
	}
}

func BenchmarkPaths(b *testing.B) {
	d, facts := project(b)
	const four = `"arguments":["/path","/paths/*","/source","/destination"],"roots":["@/proj"],"match":"allow"`
	real := facts["path"]
	known := map[string][]byte{}
	remembered := grants{"path": func(arg []byte) (fact []byte, err error) {
		if known[string(arg)] == nil {
			known[string(arg)], err = real(arg)
		}
		return known[string(arg)], err
	}}
	for _, c := range []struct {
		name, settings string
		facts          grants
	}{
		{"roots", `{` + four + `}`, facts},
		{"roots without the disk", `{` + four + `}`, remembered},
		{"except", `{` + four + `,"except":["**/.env",".git","secrets/**"]}`, facts},
	} {
		b.Run(c.name, func(b *testing.B) {
			standard(b, "paths", d.expand(c.settings), c.facts).benchmark(b, reader, d.expand(`{"path":"@/proj/sub/b.txt"}`), allow)
		})
	}
}
