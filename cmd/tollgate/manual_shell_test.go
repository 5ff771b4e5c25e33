//go:build unix

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/tollgate-mcp/tollgate/internal/pgtest"
)

// script returns the blocks as one shell script, and the lines that it must print.
func (r *reader) script(texts []string) (script string, want []string) {
	if len(texts) == 0 {
		for _, b := range r.blocks {
			if !b.followed && b.notRun+b.runBy == "" && b.file+b.commands() != "" {
				texts = append(texts, b.text)
			}
		}
	}
	for _, text := range texts {
		b := r.take(text)
		if b.file != "" {
			script += fmt.Sprintf("cat > %s <<'FILE'\n%sFILE\n", b.file, b.text)
			continue
		} else if b.commands() == "" {
			r.Fatalf("%s:%d has no commands, and names no file", r.path, b.line)
		} else if b.language == "console" {
			script += "set +e\n" + b.commands() + "set -e\n" // it may show a failure
		} else {
			script += b.commands()
		}
		for line := range strings.Lines(b.text) {
			if shown, comment := strings.CutPrefix(line, "# "); comment || b.language == "console" && !strings.HasPrefix(line, "$ ") {
				want = append(want, shown)
			}
		}
	}
	if address := outsideAddress(script); address != "" {
		r.Fatalf("%s would reach %s: give it a stand-in that this script starts", r.path, address)
	}
	return script, want
}

// outsideAddress returns a script's first URL that is not on loopback, or its first fetching of a package.
func outsideAddress(script string) string {
	script = regexp.MustCompile(`\w+://127\.0\.0\.1:\d+`).ReplaceAllString(script, "")
	return regexp.MustCompile(`\w+://\S+|\b(npx|uvx)\b`).FindString(script)
}

func TestAnExampleThatWouldLeaveTheMachineIsFound(t *testing.T) {
	for script, want := range map[string]string{"curl http://127.0.0.1:1/a": "", "curl https://a.test/b -s": "https://a.test/b", "npx -y a": "npx"} {
		if got := outsideAddress(script); got != want {
			t.Errorf("in %q, got %q", script, got)
		}
	}
}

// shell starts a script, which is stopped at the end of the page at the latest. Ended is closed once it has.
func (r *reader) shell(script string) (sh *exec.Cmd, output func() string, ended chan struct{}) {
	out, err := os.CreateTemp(r.Getenv("TMPDIR"), "output")
	r.Check(err)
	defer out.Close()
	r.Check(r.Exec("sh", "-c", `env -0 > "$TMPDIR/variables"`))
	// With -e, a failure before && would not stop the script.
	sh = exec.Command("sh", "-ec", strings.ReplaceAll(script, " && ", "; "))
	sh.Env = strings.Split(strings.TrimSuffix(r.ReadFile(r.Getenv("TMPDIR")+"/variables"), "\x00"), "\x00")
	sh.Dir, sh.Stdout, sh.Stderr, sh.SysProcAttr = r.MkAbs("."), out, out, &syscall.SysProcAttr{Setsid: true}
	if r.attended {
		keyboard, terminal, err := pty.Open()
		r.Check(err)
		r.Defer(func() { _, _ = keyboard.Close(), terminal.Close() })
		_, err = keyboard.WriteString(strings.Repeat("yes\n", 10))
		r.Check(err)
		sh.Stdin, r.attended = terminal, false
	}
	held, hold, err := os.Pipe() // which is open for as long as any of the script's processes lives
	r.Check(err)
	defer hold.Close()
	sh.ExtraFiles = []*os.File{hold}
	r.Check(sh.Start())
	ended = make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, held)
		_, _ = held.Close(), sh.Wait() // the status is in sh
		close(ended)
	}()
	r.Defer(func() {
		select {
		case <-ended:
		default:
			_ = syscall.Kill(-sh.Process.Pid, syscall.SIGTERM) // it may just have ended
			<-ended
		}
	})
	return sh, func() string { return r.ReadFile(out.Name()) }, ended
}

func (r *reader) follow(texts []string) {
	script, want := r.script(texts)
	sh, output, ended := r.shell(script)
	<-ended
	fmt.Fprint(r.Stdout(), output())
	if !sh.ProcessState.Success() || !holdsLines(output(), want) {
		r.Fatalf("%v, and %q must be printed by:\n%s", sh.ProcessState, want, script)
	}
}

func (r *reader) start(args []string) {
	script, _ := r.script(args[1:])
	_, output, ended := r.shell(script)
	defer func() { fmt.Fprint(r.Stdout(), output()) }()
	for ready, limit := regexp.MustCompile(args[0]), time.After(5*time.Minute); !ready.MatchString(output()); {
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-ended:
		case <-limit:
		}
		r.Fatalf("%#q was not printed by:\n%s", args[0], script)
	}
}

func (r *reader) port(args []string) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	r.Check(err)
	r.Setenv(args[0], fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	r.Check(free.Close())
}

func (r *reader) receive(args []string) {
	answer := r.ReadFile(args[1])
	bodies, err := os.Create(r.MkAbs(args[0]))
	r.Check(err)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(bodies, req.Body) // the script misses what is not there
		_, _ = io.WriteString(w, answer)
	}))
	r.t.Cleanup(func() { server.Close(); bodies.Close() })
	r.Setenv(args[0], server.URL)
}

// postgres has the usual administrator, and leaves the name tollgate for the page to take.
func (r *reader) postgres([]string) {
	server := pgtest.Start(r.t)
	own := server.URL("postgres")
	r.Check(pgtest.Exec(own, "CREATE ROLE postgres SUPERUSER LOGIN PASSWORD '"+pgtest.Password+"'"))
	r.Check(pgtest.Exec(strings.Replace(own, "tollgate:", "postgres:", 1), "ALTER ROLE tollgate RENAME TO first"))
	host, port, _ := net.SplitHostPort(server.Address)
	for name, value := range map[string]string{"PGHOST": host, "PGPORT": port, "PGUSER": "postgres", "PGPASSWORD": pgtest.Password} {
		r.Setenv(name, value)
	}
}
