//go:build linux

package faults

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

const (
	agentToken, reviewerToken = "the-agents-token", "the-reviewers-token"
	// budget is how many calls a limit lets through.
	budget = 3
	// patience is how long anything may take, on a machine that is busy with other work too.
	patience = 60 * time.Second
)

// numberPlugin puts each call's number in the log, which ties it to the upstream's record.
//
//go:embed testdata/number.wasm
var numberPlugin string

var rules = fmt.Sprintf(`
[[rules]]
name = "numbered"
decision = "allow"
projection = { plugin = "./number.wasm" }

[[rules]]
name = "a budget"
tools = ["spend", "search"]
limit = { max = %d, window = "720h", per = "/budget" }
decision = "deny"

[[rules]]
name = "a person"
tools = ["deploy"]
decision = "review"

[reviewers.ana]
token_sha256 = "%x"

[principals.agent]
token_sha256 = "%x"
`, budget, sha256.Sum256([]byte(reviewerToken)), sha256.Sum256([]byte(agentToken)))

const (
	onSQLite     = "SQLite"
	onPostgreSQL = "PostgreSQL"
)

// A site is one store with its gateways. On PostgreSQL they are replicas, each with a state folder of its own.
type site struct {
	t    *testing.T
	rand *rand.Rand
	// dir has the config and the upstream's record, and volume all that a fault of the disk may touch.
	dir, volume string
	database    string
	postgres    *pgtest.Server

	// These may be changed before open.
	build    build
	disk     *disk
	hold     time.Duration
	timeout  time.Duration // the upstream's
	settings string        // more tables

	gateways []*gateway
	load     *load
	// lossy says that unflushed commits may be lost, and rewound that the clock may have been set back.
	lossy, rewound bool
}

// onEach runs a test on each database, side by side with all others.
func onEach(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for _, database := range []string{onSQLite, onPostgreSQL} {
		t.Run(database, func(t *testing.T) { test(t, newSite(t, database)) })
	}
}

func newSite(t *testing.T, database string) *site {
	t.Parallel()
	name := fnv.New64()
	name.Write([]byte(t.Name()))
	s := &site{
		t: t, rand: rand.New(rand.NewPCG(*seed, name.Sum64())), dir: t.TempDir(), database: database,
		build: release, hold: 100 * time.Millisecond, timeout: patience,
	}
	var err error
	s.volume, err = os.MkdirTemp("", "tollgate-volume-") //nolint:usetesting // PostgreSQL may run as another user, who cannot enter dir
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(s.volume) })
	check(t, os.Chmod(s.volume, 0o755))
	return s
}

// open starts the database and so many gateways.
func (s *site) open(gateways int) {
	binary, err := s.build()
	check(s.t, err)
	if s.database == onPostgreSQL {
		// So that a crash finds unflushed commits still in memory, as a power cut would.
		s.postgres = pgtest.StartIn(s.t, s.volume, "wal_writer_delay=10s", "shared_buffers=16MB")
		s.put("key", strings.Repeat("5a", 32))
	}
	s.put("number.wasm", numberPlugin)
	s.configure()
	s.load = newLoad(s)
	for i := range gateways {
		g := &gateway{site: s, binary: binary, state: filepath.Join(s.volume, "state")}
		if s.postgres != nil {
			g.state += fmt.Sprint(i)
		}
		s.t.Cleanup(g.close)
		s.gateways = append(s.gateways, g)
		g.launch()
	}
	for _, g := range s.gateways {
		g.await()
	}
}

// start opens two gateways, and returns once every kind of call has gone through each.
func (s *site) start() {
	s.open(2)
	s.load.begin()
	s.awaitService()
}

func (s *site) configure() {
	self, err := os.Executable()
	check(s.t, err)
	store := "state = '${STATE}'\n"
	if s.postgres != nil {
		store += fmt.Sprintf("database = '%s'\nkey_file = './key'\n", s.postgres.URL("postgres"))
	}
	s.put("tollgate.toml", fmt.Sprintf("%s[review]\nhold = '%v'\n[servers.up]\ncommand = '%s'\nargs = ['upstream', 'record']\nprefix = ''\nshared = true\ntimeout = '%v'\n%s\n%s",
		store, s.hold, self, s.timeout, rules, s.settings))
}

// put replaces a file in one step.
func (s *site) put(name, text string) {
	path := filepath.Join(s.dir, name)
	check(s.t, os.WriteFile(path+".new", []byte(text), 0o600))
	check(s.t, os.Rename(path+".new", path))
}

func (g *gateway) command(args ...string) *exec.Cmd {
	cmd := exec.Command(g.binary, append(args, "-c", filepath.Join(g.dir, "tollgate.toml"))...)
	cmd.Dir, cmd.Env = g.dir, []string{"HOME=" + shared, "STATE=" + g.state}
	return cmd
}

// pause lets the load run for a random time.
func (s *site) pause(longest time.Duration) { time.Sleep(time.Duration(s.rand.Int64N(int64(longest)))) }

func (s *site) anyGateway() *gateway { return s.gateways[s.rand.IntN(len(s.gateways))] }

// eventually fails the test with the last thing that was in the way, unless that goes in time.
func (s *site) eventually(obstacle func() string) {
	s.t.Helper()
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		found := obstacle()
		if found == "" {
			return
		}
		if time.Since(began) > patience {
			s.t.Fatalf("after %v: %s", patience, found)
		}
	}
}
