package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/host"
)

type site struct {
	t                        *testing.T
	url, execution, approval string
}

// listen starts a server, and reads its address and its tokens from what it prints.
func listen(t *testing.T, serve func(ctx context.Context, log io.Writer) error) site {
	printed, log := io.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- serve(t.Context(), log); log.Close() }()
	t.Cleanup(func() { value(0, <-ended) })
	var words []string
	for lines := bufio.NewScanner(printed); len(words) < 3 && lines.Scan(); {
		words = append(words, regexp.MustCompile(`tollgate_\w+|http://\S+`).FindAllString(lines.Text(), -1)...)
	}
	go io.Copy(io.Discard, printed) //nolint:errcheck // it ends with the server
	return site{t, words[2], words[0], words[1]}
}

func (s site) send(method, path, token, body string, status int) (string, http.Header) {
	s.t.Helper()
	req := value(http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body)))
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	response := value(http.DefaultClient.Do(req))
	defer response.Body.Close()
	reply := string(value(io.ReadAll(response.Body)))
	if response.StatusCode != status {
		s.t.Errorf("%s with %.80s gave %d, not %d: %s", path, body, response.StatusCode, status, reply)
	}
	return reply, response.Header
}

func (s site) trace(path, token, body string) (shown trace) {
	reply, _ := s.send("POST", path, token, body, http.StatusOK)
	value(0, json.Unmarshal([]byte(reply), &shown))
	return shown
}

const runPath = "/api/v1/controlled-agent/run"

var decisionPaths = []string{"/decide", "/route/skill", "/route/agent", "/api/v1/agent/run"}

func TestTheRoutesAndTheirTwoTokens(t *testing.T) {
	h, root := home(t.TempDir()), project(t)
	s := listen(t, func(ctx context.Context, log io.Writer) error { return serve(ctx, h, root, "0", nil, nil, log) })
	if reply, _ := s.send("GET", "/health", "", "", http.StatusOK); reply != `{"status":"ok"}` {
		t.Errorf("the health is %s", reply)
	}
	for i, want := range []string{`"decision":"coding_skill"`, `"skill":"coding_skill"`, `"agent":"coding_agent"`, `"status":"completed"`} {
		reply, _ := s.send("POST", decisionPaths[i], s.execution, `{"task": "a bug", "options": ["x", "coding_skill"], "extra": 1}`, http.StatusOK)
		if !strings.Contains(reply, want) || !strings.Contains(reply, `"confidence":0.91`) || i < 3 && !strings.Contains(reply, `"reason":"the task`) {
			t.Errorf("%s gave %s", decisionPaths[i], reply)
		}
	}

	const task = `{"task": "Summarize the README"}`
	expect(t, s.trace(runPath, s.execution, task), success, success, finished, completed)
	paused := s.trace(runPath, s.execution, task)
	expect(t, paused, success, approvalRequired, approvalRequired)
	approvePath, approval := "/api/v1/controlled-agent/"+paused.RunID+"/approve", text(fields{"action_id": paused.PendingAction.ActionID})

	for _, path := range append(decisionPaths, runPath, approvePath) {
		right, other := s.execution, s.approval
		if path == approvePath {
			right, other = other, right
		}
		for _, token := range []string{"", other} {
			if _, header := s.send("POST", path, token, approval, http.StatusUnauthorized); !strings.HasPrefix(header.Get("WWW-Authenticate"), "Bearer") {
				t.Errorf("%s gave no challenge", path)
			}
		}
		for _, body := range []string{"", "null", "[]", "{", "{}", `{"task": 1}`, `{"task": " "}`, `{"task": "a", "task": "b"}`} {
			s.send("POST", path, right, body, http.StatusUnprocessableEntity)
		}
	}
	s.send("POST", "/decide", "wrong", task, http.StatusUnauthorized)
	s.send("POST", "/decide", s.execution, `{"task": "t", "options": ["a", "a"]}`, http.StatusUnprocessableEntity)
	s.send("POST", runPath, s.execution, `{"task": "t", "extra": 1}`, http.StatusUnprocessableEntity)
	s.send("POST", approvePath, s.approval, `{"action_id": "a", "extra": 1}`, http.StatusUnprocessableEntity)
	s.send("POST", approvePath, s.approval, `{"action_id": "another"}`, http.StatusConflict)

	resumed := s.trace(approvePath, s.approval, approval)
	if expect(t, resumed, success, success, finished, completed); resumed.RunID != paused.RunID {
		t.Errorf("the run is now %s", resumed.RunID)
	}
	s.send("POST", approvePath, s.approval, approval, http.StatusConflict)

	var again strings.Builder
	if value(0, h.addTokens(&again)); again.Len() > 0 || strings.Contains(string(value(os.ReadFile(h.config()))), s.approval) {
		t.Error("a token was made anew, or kept")
	}
}

func TestAFailingProviderIsABadGatewayThatQuotesNothing(t *testing.T) {
	broken := host.ProviderFunc(func(context.Context, host.Question) (host.Choice, error) { return host.Choice{}, errors.New(marker) })
	a, h, root := newAgent(broken, nil), home(t.TempDir()), project(t)
	s := listen(t, func(ctx context.Context, log io.Writer) error {
		value(0, errors.Join(h.furnish(false), h.addTokens(log)))
		gateway := value(a.open(ctx, h, root, host.Options{}))
		defer gateway.Close()
		return gateway.ListenAndServe(ctx, "0", func(url string) { value(io.WriteString(log, strings.TrimSuffix(url, "/mcp")+"\n")) }, a.routes()...)
	})
	for _, path := range decisionPaths {
		if reply, _ := s.send("POST", path, s.execution, `{"task": "t", "options": ["a"]}`, http.StatusBadGateway); strings.Contains(reply, marker) {
			t.Errorf("%s gave %s", path, reply)
		}
	}
}

func TestAConfigInUTF16IsLeftAlone(t *testing.T) {
	for config, wantErr := range map[string]bool{"state = 's'": true, "principals.api.token_sha256 = ''": false} {
		h, wide := home(t.TempDir()), "\xff\xfe"+strings.Join(strings.Split(config, ""), "\x00")+"\x00"
		value(0, os.WriteFile(h.config(), []byte(wide), 0o600))
		if err := h.addTokens(io.Discard); (err != nil) != wantErr || string(value(os.ReadFile(h.config()))) != wide {
			t.Errorf("adding to %q changed it, or gave %v", config, err)
		}
	}
}

func TestOneTokenForBothJobsIsRefusedAtStart(t *testing.T) {
	_, sum := host.NewToken()
	h := home(t.TempDir())
	value(h.add("", firstConfig+"[principals.api]\ntoken_sha256 = '"+sum+"'\n[reviewers.approver]\ntoken_sha256 = '"+sum+"'\n"))
	if err := serve(t.Context(), h, project(t), "0", nil, nil, io.Discard); err == nil || !strings.Contains(err.Error(), "the same token") {
		t.Errorf("starting gave %v", err)
	}
}
