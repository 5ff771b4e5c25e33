package notify

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func TestAFloodIsCoalescedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newQueue(address{kind: config.Slack}, slog.New(slog.DiscardHandler))
		var messages, told int64
		q.send = func(_ context.Context, m message) error {
			if messages, told = messages+1, told+m.count(); len(m.notices) > maxQueued+1 {
				t.Errorf("a message holds %d notices", len(m.notices))
			}
			return nil
		}
		go q.work(t.Context())
		for range 5000 {
			q.add(Notice{})
			time.Sleep(time.Millisecond)
		}
		q.close()
		if synctest.Wait(); messages != burst+1 || told != 5000 {
			t.Errorf("%d messages told of %d requests", messages, told)
		}
	})
}

// deliver sends one notice to a recipient, and returns the log once the last attempt has ended.
func deliver(url string) string {
	var log strings.Builder
	q := newQueue(address{config.Webhook, url + "/hidden-path", "hidden-key"}, slog.New(slog.NewTextHandler(&log, nil)))
	q.deliver(context.Background(), message{id: "msg_1", notices: []Notice{{ID: "r1"}}})
	return log.String()
}

func TestWhatIsTriedAgain(t *testing.T) {
	for _, c := range []struct {
		statuses []int
		logged   string
	}{
		{[]int{503, 204}, "tried again"},
		{[]int{429, 200}, "tried again"},
		{[]int{410}, "not sent"},
		{[]int{307}, "not sent"},
	} {
		var ids []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			ids = append(ids, r.Header.Get("Webhook-Id"))
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.statuses[min(len(ids), len(c.statuses))-1])
		}))
		log := deliver(server.URL)
		server.Close()
		if !slices.Equal(ids, slices.Repeat([]string{"msg_1"}, len(c.statuses))) || !strings.Contains(log, c.logged) || strings.Contains(log, "hidden") {
			t.Errorf("%v: got %q, and the log %s", c.statuses, ids, log)
		}
	}
}

func TestAFailureNamesNoAddress(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	untrusted.StartTLS()
	defer untrusted.Close()
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer rude.Close()
	for _, url := range []string{untrusted.URL, rude.URL} {
		err := address{url: url + "/hidden-path"}.post(t.Context(), nil, nil)
		if err == nil || strings.Contains(err.Error(), "hidden") || strings.Contains(err.Error(), "127.") {
			t.Errorf("got %v", err)
		}
	}
}

func TestCloseAbandonsARecipientThatHangs(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer server.Close()
	var log strings.Builder
	n := New(slog.New(slog.NewTextHandler(&log, nil)))
	n.Configure([]config.Recipient{{Kind: config.Slack, URL: server.URL}})
	for range 10 * maxQueued {
		n.Tell(Notice{})
	}
	n.Close()
	n.Tell(Notice{})
	if !strings.Contains(log.String(), "not sent") {
		t.Errorf("the log is %q", &log)
	}
}

func TestAgentTextIsInert(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"<!channel>", "<a href=", "&lt;", "@here", "https:", "/", "www.", "\n", "\x1b[2J", "\x00", "\u202e", "\xff", "é", "a"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		got := About(&review.Request{Tool: text, Projections: []audit.Projection{{Value: []byte(text)}}}, "").describe(300)
		if strings.ContainsAny(got, "<>&@\x1b\x00\u202e") || strings.Contains(got, "://") || strings.Count(got, "\n") > 2 ||
			!utf8.ValidString(got) || utf8.RuneCountInString(got) > 300 {
			t.Fatalf("got %q", got)
		}
	})
}

func TestALargeProjectionIsLeftOut(t *testing.T) {
	large := fmt.Appendf(nil, `{"a":%q}`, strings.Repeat("a", maxProjected))
	n := About(&review.Request{Projections: []audit.Projection{{Rule: "large", Value: large}, {Rule: "small", Value: []byte(`{}`)}}}, "")
	if len(n.Projections) != 1 || n.Projections[0].Rule != "small" || !slices.Equal(n.TooLarge, []string{"large"}) {
		t.Errorf("got %.200v", n)
	}
}

func TestDesktopTextIsData(t *testing.T) {
	const body = `--icon=x "$(id)" \074b`
	for _, system := range []string{"darwin", "windows"} {
		cmd := desktopCommand(t.Context(), system, "title", body)
		if strings.Contains(cmd.String(), "icon") || !slices.Contains(cmd.Env, "TOLLGATE_BODY="+body) {
			t.Errorf("%s runs %s", system, cmd)
		}
	}
	if got := desktopCommand(t.Context(), "linux", "title", body).Args[2:]; !slices.Equal(got, []string{"--", "title", `--icon=x "$(id)" \\074b`}) {
		t.Errorf("linux runs %q", got)
	}
}
