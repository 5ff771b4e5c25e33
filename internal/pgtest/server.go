// Package pgtest runs a private PostgreSQL on loopback, for tests and benchmarks. It never touches a server that it did not start.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Password is in every URL of a Server, so that a test can look for it where it must not be.
const Password = "pg-s3cret"

// ErrMissing is what Launch returns where PostgreSQL is not installed.
var ErrMissing = errors.New("initdb of PostgreSQL is neither on PATH nor under /usr/lib/postgresql")

// A Server is one cluster in a folder of its own.
type Server struct {
	// Address is the same after a restart.
	Address string

	programs, dir string
	settings      []string
	process       *os.Process
	exited        chan struct{}
}

// Launch makes a cluster and starts it. Settings are such as "fsync=off".
func Launch(settings ...string) (*Server, error) { return launch("", settings) }

func launch(parent string, settings []string) (_ *Server, err error) {
	initdb, err := exec.LookPath("initdb")
	if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); err != nil && debian != nil {
		initdb = debian[len(debian)-1]
	} else if err != nil {
		return nil, ErrMissing
	}
	s := &Server{programs: filepath.Dir(initdb), settings: settings}
	if s.dir, err = os.MkdirTemp(parent, "tollgate-postgres-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if err := errors.Join(handOver(s.dir), os.WriteFile(filepath.Join(s.dir, "password"), []byte(Password), 0o644)); err != nil {
		return nil, err
	}
	said, err := s.command("initdb", "--no-sync", "--username=tollgate", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--locale=C").CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, said)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.Address = free.Addr().String()
	return s, errors.Join(free.Close(), s.Resume())
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.programs, program), append([]string{"-D", "data"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = s.dir, unprivileged()
	return cmd
}

// Resume starts the server after Stop or Crash, and returns once it takes connections.
func (s *Server) Resume() error {
	// The store trusts a session that it used in the last 100 ms, so after a shorter outage one more transaction would be refused.
	if s.process != nil {
		time.Sleep(150 * time.Millisecond)
	}
	host, port, _ := net.SplitHostPort(s.Address)
	args := []string{"-h", host, "-p", port, "-k", "", "-c", "max_connections=200"}
	for _, setting := range s.settings {
		args = append(args, "-c", setting)
	}
	var said strings.Builder
	cmd, exited := s.command("postgres", args...), make(chan struct{})
	cmd.Stderr = &said
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // what it said tells more
		close(exited)
	}()
	for began := time.Now(); ; {
		err := Exec(s.URL("postgres"), "")
		if err == nil || time.Since(began) > time.Minute {
			return err
		}
		select {
		case <-exited:
			return fmt.Errorf("postgres has left:\n%s", &said)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// StandBy starts the server anew as a standby, which takes no writes until Promote.
func (s *Server) StandBy() error {
	s.Stop()
	return errors.Join(os.WriteFile(filepath.Join(s.dir, "data", "standby.signal"), nil, 0o644), s.Resume())
}

// Promote makes a standby the primary.
func (s *Server) Promote() error { return Exec(s.URL("postgres"), "SELECT pg_promote()") }

// Stop shuts the server down in good order, and cuts off its clients.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Crash ends the server at once, which loses the commits that it has not written out.
func (s *Server) Crash() { s.end(syscall.SIGQUIT) }

func (s *Server) end(signal os.Signal) {
	if s.process != nil {
		if s.process.Signal(signal) != nil {
			_ = s.process.Kill() // Windows has no other signal
		}
		<-s.exited
	}
}

// Close ends the server, and removes its files.
func (s *Server) Close() {
	s.Crash()
	os.RemoveAll(s.dir)
}

// URL returns that of one of the server's databases.
func (s *Server) URL(database string) string {
	return "postgres://tollgate:" + Password + "@" + s.Address + "/" + database + "?sslmode=disable"
}

// NewDatabase makes an empty database, and returns its URL.
func (s *Server) NewDatabase() (string, error) { return newDatabase(s.URL("postgres")) }

// newDatabase sorts text as people do, like most databases in use and unlike SQLite.
func newDatabase(admin string) (string, error) {
	name := "test_" + strings.ToLower(rand.Text())
	err := Exec(admin, "CREATE DATABASE "+name+" TEMPLATE template0 STRATEGY file_copy LOCALE_PROVIDER icu ICU_LOCALE 'en'")
	return strings.Replace(admin, "/postgres?", "/"+name+"?", 1), err
}

// Exec runs SQL on a connection of its own.
func Exec(url, sql string) error {
	ctx := context.Background()
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return err
	}
	return errors.Join(conn.Exec(ctx, sql).Close(), conn.Close(ctx))
}
