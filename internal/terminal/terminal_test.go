package terminal

import (
	"bufio"
	"io"
	"log/slog"
	"strings"
	"testing"
)

func TestEscape(t *testing.T) {
	for text, want := range map[string]string{
		"plain, 日本語 and é":     "plain, 日本語 and é",
		"a\x1b[2Jb\r\n\u009b":  `a\u001b[2Jb\u000d\n\u009b`,
		"\u202egnp.exe\u200b":  `\u202egnp.exe\u200b`,
		"\u00a0\u3164\ufe0f":   `\u00a0\u3164\ufe0f`,
		"tag\U000E0041 \xff\\": `tag\udb40\udc41 \xff\`,
	} {
		if got := Escape(text); got != want {
			t.Errorf("Escape(%q) = %s, want %s", text, got, want)
		}
	}
}

func TestLogNeverBlocksAndSaysWhatItDropped(t *testing.T) {
	unread, out := io.Pipe()
	defer unread.Close()
	log, _ := NewLog(out, slog.LevelInfo, LogOptions{})
	for range 5000 {
		log.Info("line")
	}
	lines := bufio.NewScanner(unread)
	for range 3 {
		if lines.Scan() && strings.Contains(lines.Text(), "were dropped") {
			return
		}
	}
	t.Error("no word of the dropped lines")
}

func TestAnEmbeddersLogGetsNoOutput(t *testing.T) {
	var out strings.Builder
	for _, handler := range []slog.Handler{slog.NewTextHandler(&out, nil), slog.NewJSONHandler(&out, nil)} {
		slog.New(handler).Info("it failed", Output("hush"))
	}
	if strings.Contains(out.String(), "hush") || strings.Count(out.String(), "4 bytes") != 2 {
		t.Error(&out)
	}
}
