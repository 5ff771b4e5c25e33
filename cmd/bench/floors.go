package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
)

// The floors: what a plain program does with the same input.
const (
	stdioFloor = "relay"
	httpFloor  = "http-relay"
	bareFsync  = "bare-fsync"
	jsonScan   = "json-scan"
	bareStart  = "bare-process"
	bareHTTP   = "bare-http"
	barePage   = "bare-page"
	plainFiles = "plain-files"
)

var floors = []string{stdioFloor, httpFloor, bareFsync, jsonScan, bareStart, bareHTTP, barePage, plainFiles}

var (
	relayed     = contender{stdioFloor, standin("relay")}
	httpRelayed = contender{httpFloor, httpRelay}
	// fsynced makes no call. With many in flight, it stands for a log that shares no flush.
	fsynced = contender{bareFsync, func(b *bench, _ string) (caller, func() error, error) {
		return callerFunc(func(_ *workload, _ int, length time.Duration) (sample, error) { return b.fsyncs(length) }), func() error { return nil }, nil
	}}
)

// fsyncs writes in place, as a write-ahead log does once it has reached its size.
func (b *bench) fsyncs(length time.Duration) (sample, error) {
	file, err := os.OpenFile(filepath.Join(b.dir, "fsync"), os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return sample{}, err
	}
	defer file.Close()
	page := make([]byte, 4096)
	return repeat(length, timed(func() error {
		page[0]++
		_, err := file.WriteAt(page, 0)
		return errors.Join(err, file.Sync())
	}))
}

// scanJSON checks only the syntax, and so lets a duplicate key pass.
func scanJSON(text []byte) error {
	if !jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return fmt.Errorf("this is not JSON: %.200s", text)
	}
	return nil
}

// scans is the trial of one scan after another.
func scans(cell string, text []byte) trial {
	return trial{key{jsonScan, cell}, func(length time.Duration) (sample, error) {
		return repeat(length, timed(func() error { return scanJSON(text) }))
	}}
}

// scansOfCalls scans a call with a text of that size.
func scansOfCalls(cell string, textBytes int) trial {
	return scans(cell, newWorkload(wire.ReadTool, project, textBytes).appendRESTCall(nil, 1))
}

// runBare observes a Go program that only passes the bytes through.
func runBare(through []byte) (observation, error) {
	path, err := buildStandin("bare")
	if err != nil {
		return observation{}, err
	}
	cmd := exec.Command(path)
	cmd.Stdin = bytes.NewReader(through)
	o, err := observe(cmd, "")
	if err == nil && !bytes.Equal(o.out, through) {
		err = fmt.Errorf("%s printed %d bytes of %d", path, len(o.out), len(through))
	}
	return o, err
}

func bareStarts(cell string) trial {
	return trial{key{bareStart, cell}, observed(func() (observation, error) { return runBare(nil) })}
}

// A mirror answers every request with the bytes that it was last given, and /page with a page that fetches and parses them.
type mirror struct{ body atomic.Pointer[[]byte] }

func (m *mirror) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	_, _ = io.Copy(io.Discard, req.Body) // the client reports a broken exchange
	w.Header().Set("Cache-Control", "no-store")
	if req.URL.Path == "/page" {
		fmt.Fprint(w, `<!doctype html><h1></h1><script type="module">await (await fetch("/")).json(); document.querySelector("h1").append("parsed")</script>`)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(*m.body.Load())
}
