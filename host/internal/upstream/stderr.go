package upstream

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/tollgate-mcp/tollgate/internal/terminal"
)

// stderrKept is how much of a child's stderr is remembered, and the most of one line that is logged.
const stderrKept = 2000

// stderrLog passes a child's stderr to the log, and keeps its end to explain a failure.
type stderrLog struct {
	log *slog.Logger

	mu         sync.Mutex
	line, tail []byte
}

func (s *stderrLog) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tail = append(s.tail, lastBytes(p)...)
	s.tail = append(s.tail[:0], lastBytes(s.tail)...)
	for piece := range bytes.Lines(p) {
		s.line = append(s.line, piece[:min(len(piece), stderrKept-len(s.line))]...)
		if piece[len(piece)-1] == '\n' {
			if text := bytes.TrimSpace(s.line); len(text) > 0 {
				s.log.Debug("the server wrote", terminal.Output(string(text)))
			}
			s.line = s.line[:0]
		}
	}
	return len(p), nil
}

func lastBytes(p []byte) []byte { return p[max(0, len(p)-stderrKept):] }

const stderrEnds = "; its stderr ends: "

// causeOf is an error for the log, with what it quotes of the server set apart.
func causeOf(err error) slog.Attr {
	text := err.Error()
	own, _, _ := strings.Cut(text, stderrEnds)
	if before, _, quotes := strings.Cut(own, errRefused.Error()+" with "); quotes {
		own = before + errRefused.Error()
	}
	if own == text {
		return slog.String("cause", text)
	}
	return slog.Group("", "cause", own, terminal.Output(strings.TrimLeft(text[len(own):], "; ")))
}

// ending returns a clause to append to an error.
func (s *stderrLog) ending() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if tail := bytes.TrimSpace(s.tail); len(tail) > 0 {
		return fmt.Sprintf("%s%q", stderrEnds, tail)
	}
	return ""
}
