//go:build unix

package sandbox

import (
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestFIFODoesNotHang(t *testing.T) {
	f := newFixture(t)
	f.must(syscall.Mkfifo(f.path("fifo"), 0o600))
	f.fails(readFile, `{"path":"fifo"}`, "not a regular file")
	f.fails(writeFile, `{"path":"fifo","content":"x"}`, "not a regular file")
	f.fails(listFiles, `{"path":"fifo"}`, "not a folder")
}

func TestOddNamesAreQuoted(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"a\nb", `"a\nb"`, "c ", "d e", "\x1b[0m"} {
		f.put("odd/"+name, "")
	}
	want := strings.Join([]string{`"\x1b[0m"`, `"\"a\\nb\""`, `"a\nb"`, `"c "`, `d e`}, "\n")
	if got := f.call(listFiles, `{"path":"odd"}`); got.text != want {
		t.Errorf("got\n%s\nwant\n%s", got.text, want)
	}
}

func TestWriteKeepsTheMode(t *testing.T) {
	f := newFixture(t)
	for _, mode := range []os.FileMode{0o600, 0o777} {
		f.must(os.Chmod(f.path("a.txt"), mode))
		f.call(writeFile, `{"path":"a.txt","content":"two"}`)
		f.holds("a.txt", "two")
		if info, _ := os.Stat(f.path("a.txt")); info.Mode() != mode {
			t.Errorf("mode %v became %v", mode, info.Mode())
		}
	}
}

func TestWriteThatFailsMidwayLosesNothing(t *testing.T) {
	f := newFixture(t)
	var limit syscall.Rlimit
	f.must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: limit.Max}))
	defer func() { f.must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()
	f.fails(writeFile, `{"path":"a.txt","content":"`+strings.Repeat("x", 2<<20)+`"}`, "too large")
	f.holds("a.txt", "one\n")
	if got := f.call(listFiles, `{}`); got.text != "a.txt\nown" {
		t.Errorf("left behind: %q", got.text)
	}
}

func TestMovedRootIsRefused(t *testing.T) {
	f := newFixture(t)
	f.must(os.Rename(f.path("."), f.path("../moved")))
	f.must(os.Mkdir(f.path("."), 0o755))
	f.fails(readFile, `{"path":"a.txt"}`, "moved")
}
